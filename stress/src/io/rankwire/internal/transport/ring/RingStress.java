package io.rankwire.internal.transport.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;
import org.openjdk.jcstress.infra.results.II_Result;

/** The writer of a ring against its reader. */
public final class RingStress {
    private RingStress() {}

    /** One frame lies in its cell, and one in the data area. The result: frames read, and how many were damaged. */
    @JCStressTest
    @Outcome(id = "[012], 0", expect = ACCEPTABLE, desc = "The frames that were there were whole.")
    @Outcome(expect = FORBIDDEN, desc = "A stamp was seen before its frame.")
    @State
    public static class Publication {
        private final RingPair pair = new RingPair();

        @Actor
        public void writer() {
            pair.send(1, Ring.INLINE_BYTES);
            pair.send(2, RingPair.LONGEST);
        }

        @Actor
        public void reader() {
            pair.poll();
        }

        @Arbiter
        public void judge(II_Result result) {
            result.r1 = pair.received;
            result.r2 = pair.damaged;
            pair.free();
        }
    }

    /** The ring is full. The result: further frames taken, frames read in all, and how many were damaged. */
    @JCStressTest
    @Outcome(id = "0, 4, 0", expect = ACCEPTABLE, desc = "There was no room yet.")
    @Outcome(id = "1, 5, 0", expect = ACCEPTABLE, desc = "The first frame's room was used again.")
    @Outcome(expect = FORBIDDEN, desc = "A frame was lost, or overwritten while it was read.")
    @State
    public static class Reuse {
        private final RingPair pair = new RingPair().filled();

        @Actor
        public void writer(III_Result result) {
            // With nothing to read, this prefetches the room if it is free.
            pair.writer.poll(pair);
            result.r1 = pair.send(RingPair.CELLS + 1, RingPair.LONGEST) ? 1 : 0;
        }

        @Actor
        public void reader() {
            pair.poll();
        }

        @Arbiter
        public void judge(III_Result result) {
            pair.poll();
            result.r2 = pair.received;
            result.r3 = pair.damaged;
            pair.free();
        }
    }
}
