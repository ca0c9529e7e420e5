package io.rankwire.internal.protocol;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJ_Result;
import org.openjdk.jcstress.infra.results.ZZZ_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The sender of a copy between shared heaps against its receiver. */
public final class CopySlotStress {
    private static final long ONE_CHUNK = 64;
    private static final long TWO_CHUNKS = (16 << 10) + 64;

    private CopySlotStress() {}

    /** A message on offer. The sender's heap holds its bytes, and behind them an equal copy. */
    private static final class Offer {
        private static final long VALUE = 7;

        final long bytes;
        final MemorySegment slot;
        final MemorySegment heap;
        final MemorySegment target;
        final CopySlot sender;
        final CopySlot receiver;
        private final Block block;

        Offer(long bytes) {
            this.bytes = bytes;
            block = Allocator.allocate(CopySlot.BYTES + 3 * bytes);
            slot = block.memory().asSlice(0, CopySlot.BYTES);
            heap = block.memory().asSlice(CopySlot.BYTES, 2 * bytes);
            target = block.memory().asSlice(CopySlot.BYTES + 2 * bytes);
            setEnds(heap, 0, VALUE);
            setEnds(heap, bytes, VALUE);
            setEnds(target, 0, 0);
            CopySlot.open(slot, 0, Rows.contiguous(heap, 0));
            sender = new CopySlot(slot, bytes, true);
            receiver = new CopySlot(slot, bytes, false);
        }

        private void setEnds(MemorySegment memory, long offset, long value) {
            memory.set(JAVA_LONG, offset, value);
            memory.set(JAVA_LONG, offset + bytes - Long.BYTES, value);
        }

        void overwriteSource() {
            setEnds(heap, 0, -1);
        }

        boolean push() {
            return sender.push(Rows.contiguous(heap, 0), Rows.contiguous(target, 0));
        }

        /** Copies all that is left to the receiver, and returns whether the message is then complete. */
        boolean pull() {
            CopySlot.Progress progress;
            do {
                progress = receiver.pull(heap, Rows.contiguous(target, 0));
            } while (progress == CopySlot.Progress.COPIED);
            return progress == CopySlot.Progress.COMPLETE;
        }

        boolean hasArrived() {
            return target.get(JAVA_LONG, 0) == VALUE && target.get(JAVA_LONG, bytes - Long.BYTES) == VALUE;
        }

        void free() {
            block.free();
        }
    }

    /** The result: whether the receive is complete, and whether it has the right bytes. */
    @JCStressTest
    @Outcome(id = "true, true", expect = ACCEPTABLE, desc = "The receiver has the bytes as they were sent.")
    @Outcome(expect = FORBIDDEN, desc = "The receiver has bytes that were written after the source moved.")
    @State
    public static class Move {
        private final Offer offer = new Offer(ONE_CHUNK);

        @Actor
        public void sender() {
            CopySlot.moveSource(offer.slot, offer.bytes);
            offer.overwriteSource();
        }

        @Actor
        public void receiver(ZZ_Result result) {
            result.r1 = offer.pull();
        }

        @Arbiter
        public void judge(ZZ_Result result) {
            result.r2 = offer.hasArrived();
            offer.free();
        }
    }

    /** The result: whether the send was taken back, whether the receive is complete, and whether it has the right bytes. */
    @JCStressTest
    @Outcome(id = "true, false, .*", expect = ACCEPTABLE, desc = "Both ends fail.")
    @Outcome(id = "false, true, true", expect = ACCEPTABLE, desc = "Both ends succeed.")
    @Outcome(expect = FORBIDDEN, desc = "The ends disagree, or the bytes are wrong.")
    @State
    public static class Abort {
        private final Offer offer = new Offer(ONE_CHUNK);

        @Actor
        public void sender(ZZZ_Result result) {
            result.r1 = CopySlot.abort(offer.slot);
            offer.overwriteSource();
        }

        @Actor
        public void receiver(ZZZ_Result result) {
            result.r2 = offer.pull();
        }

        @Arbiter
        public void judge(ZZZ_Result result) {
            result.r3 = offer.hasArrived();
            offer.free();
        }
    }

    /** The result: whether the receive was complete at once, and whether it had the right bytes as soon as it was. */
    @JCStressTest
    @Outcome(id = "true, true", expect = ACCEPTABLE, desc = "No chunk of the sender's was under way.")
    @Outcome(id = "false, true", expect = ACCEPTABLE, desc = "The receiver had to wait for the sender's chunk.")
    @Outcome(expect = FORBIDDEN, desc = "A chunk was left out, or counted before it was copied.")
    @State
    public static class BothEnds {
        private final Offer offer = new Offer(TWO_CHUNKS);

        @Actor
        public void sender() {
            offer.push();
        }

        @Actor
        public void receiver(ZZ_Result result) {
            result.r1 = offer.pull();
            result.r2 = result.r1 && offer.hasArrived();
        }

        @Arbiter
        public void judge(ZZ_Result result) {
            if (!result.r1) {
                result.r2 = offer.pull() && offer.hasArrived();
            }
            offer.free();
        }
    }

    /** The result: how many chunks the sender wrote, and how many the receiver takes to have been started. */
    @JCStressTest
    @Outcome(id = "0, 0", expect = ACCEPTABLE, desc = "The sender came too late.")
    @Outcome(id = "1, 1", expect = ACCEPTABLE, desc = "The receiver knows of the sender's chunk.")
    @Outcome(expect = FORBIDDEN, desc = "The sender writes to memory that the receiver has given up.")
    @State
    public static class Halt {
        private final Offer offer = new Offer(ONE_CHUNK);

        @Actor
        public void sender(JJ_Result result) {
            result.r1 = offer.push() ? 1 : 0;
        }

        @Actor
        public void receiver(JJ_Result result) {
            result.r2 = offer.receiver.halt();
        }

        @Arbiter
        public void judge(JJ_Result result) {
            offer.free();
        }
    }
}
