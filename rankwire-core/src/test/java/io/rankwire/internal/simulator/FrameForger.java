package io.rankwire.internal.simulator;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Frame;
import io.rankwire.internal.collective.InlineRound;
import io.rankwire.internal.collective.InlineTable;
import io.rankwire.internal.diagnose.RandomMessages;
import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.protocol.CopySlot;
import io.rankwire.internal.simulator.FuzzedWorld.Forged;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.SplittableRandom;

/**
 * Makes up frames. Pure noise would be refused at its first byte, so it starts from what could come next in a real
 * conversation, and spoils some of that.
 */
final class FrameForger {
    /** Nothing between the small and the impossible, since {@code recvNew} rightly allocates what a sender declares. */
    private static final long[] EDGES = {
        0,
        1,
        -1,
        -2,
        7,
        64,
        600,
        FuzzedWorld.HEAP_BYTES - 64,
        FuzzedWorld.HEAP_BYTES,
        1L << 50,
        1L << 62,
        Long.MAX_VALUE - 63,
        Long.MAX_VALUE,
        Long.MIN_VALUE
    };

    private static final Datatype[] DTYPES = Datatype.values();

    private final SplittableRandom random;
    /** How many messages it has made up. If one is spoiled, its sender is dropped anyway. */
    private long messages;

    private long offeredBytes = 8;
    private long shapeCount;

    FrameForger(SplittableRandom random) {
        this.random = random;
    }

    /** Fills a heap with {@link CopySlot}s that offer its own bytes, and spoils a word in some of them. */
    static void forgeSlots(MemorySegment heap, SplittableRandom random) {
        for (long at = 0; at < heap.byteSize(); at += CopySlot.BYTES) {
            long source = random.nextLong(heap.byteSize());
            long rowBytes = random.nextBoolean() ? Rows.ENDLESS : Rows.MIN_ROW_BYTES;
            long[] words = {source, 0, 0, source, rowBytes, Math.max(rowBytes, 1024)};
            if (random.nextInt(4) == 0) {
                words[random.nextInt(words.length)] = EDGES[random.nextInt(EDGES.length)];
            }
            MemorySegment.copy(words, 0, heap, ValueLayout.JAVA_LONG, at, words.length);
        }
    }

    Forged next() {
        Forged frame = plausible();
        long head = frame.head() == null ? 0 : frame.head();
        return switch (random.nextInt(30)) {
            case 0 -> new Forged(head ^ 1L << random.nextInt(64), frame.context(), frame.value(), frame.payload());
            case 1 -> new Forged(frame.head(), edge(), frame.value(), frame.payload());
            case 2 -> new Forged(frame.head(), frame.context(), edge(), frame.payload());
            case 3 -> new Forged(head, frame.context(), frame.value(), edge(), edge());
            case 4 -> new Forged(random.nextLong(), random.nextLong(), random.nextLong(), noise(random.nextInt(15)));
            default -> frame;
        };
    }

    private Forged plausible() {
        long last = messages;
        long own = random.nextLong(1, 4);
        return switch (random.nextInt(22)) {
            case 0, 1, 2 -> new Forged(envelope(Frame.EAGER), context(), 0, noise(8 * random.nextInt(3)));
            case 3, 4 -> shape();
            case 5 -> shapedMessage();
            case 6, 7, 8 -> offer(last + 1);
            case 9 -> new Forged(null, 0, last, noise(Math.clamp(offeredBytes, 1, 600)));
            case 10 -> new Forged(random.nextBoolean() ? Frame.END : Frame.WITHDRAW, 0, last);
            case 11 -> new Forged(Frame.WITHDRAW, 0, last);
            case 12, 13 ->
                new Forged(
                        Frame.head(Frame.ACCEPT, Math.max(0, random.nextInt(-4, 3))),
                        random.nextBoolean() ? 0 : edge(),
                        own);
            case 14 -> new Forged(Frame.head(Frame.ANSWER, random.nextInt(2)), 0, own);
            case 15 -> new Forged(Frame.head(Frame.REVOKE, random.nextInt(-2, 4)), context(), edge(), noise(20));
            case 16 -> new Forged(Frame.LEAVE + random.nextLong(7), context(), edge(), noise(random.nextInt(40)));
            case 17 -> inline();
            case 18 ->
                new Forged(
                        Frame.head(Frame.STEP, random.nextInt(5)),
                        random.nextInt(2),
                        random.nextBoolean() ? own : last);
            case 19 -> new Forged((long) Frame.MEMO, 0, 0, noise(8));
            default -> diagnosis();
        };
    }

    private Forged inline() {
        int code = random.nextBoolean() ? random.nextInt(4) : random.nextInt(1 << InlineRound.CODE_BITS);
        long head = Frame.head(
                Frame.INLINE, InlineTable.label(random.nextInt(3), random.nextInt(2), code), random.nextInt(3));
        return new Forged(head, context(), random.nextInt(3), noise(random.nextInt(100)));
    }

    private Forged shape() {
        long[] shape = new long[random.nextInt(4)];
        shapeCount = 1;
        for (int i = 0; i < shape.length; i++) {
            shape[i] = random.nextInt(3) == 0 ? 1L << 62 : random.nextInt(3);
            shapeCount *= shape[i];
        }
        return new Forged(Frame.SHAPE, 0, 0, shape);
    }

    private Forged shapedMessage() {
        messages++;
        Datatype dtype = DTYPES[random.nextInt(DTYPES.length)];
        int bytes = Math.clamp(shapeCount, 0, 8) * dtype.byteSize();
        return new Forged(Frame.head(Frame.EAGER, dtype, new long[2], random.nextInt(3)), 0, 0, noise(bytes));
    }

    private Forged offer(long transfer) {
        offeredBytes = random.nextInt(4) == 0 ? edge() : random.nextBoolean() ? 8 : 600;
        long slot = random.nextInt(4) > 0 ? Channel.NO_KEY : random.nextBoolean() ? edge() : 64L * random.nextInt(400);
        long protocol = slot != Channel.NO_KEY ? 1 : random.nextInt(8) == 0 ? random.nextInt(4) : Channel.STREAM;
        return new Forged(
                envelope(Frame.OFFER) | protocol << Frame.PROTOCOL_SHIFT, context(), transfer, offeredBytes, slot);
    }

    private Forged diagnosis() {
        byte[] message = RandomMessages.next(random, FuzzedWorld.FORGER);
        int more = random.nextInt(20) == 0 ? 1 : 0;
        MemorySegment piece = MemorySegment.ofArray(message).asSlice(0, Math.min(message.length, 2048));
        return new Forged(Frame.head(Frame.DIAGNOSIS, more), 0, 0, piece);
    }

    private long envelope(int kind) {
        messages++;
        return Frame.head(kind, Datatype.UINT8, new long[1], random.nextInt(3));
    }

    private long context() {
        return random.nextInt(4) == 0 ? random.nextInt(4) : Contexts.WORLD;
    }

    private long edge() {
        return EDGES[random.nextInt(EDGES.length)];
    }

    private MemorySegment noise(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return MemorySegment.ofArray(bytes);
    }
}
