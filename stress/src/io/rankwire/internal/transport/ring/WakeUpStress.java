package io.rankwire.internal.transport.ring;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/**
 * A rank that is about to sleep, against the peer that brings what it waits for. The result: whether its last look found
 * that, and whether its doorbell rang.
 */
public final class WakeUpStress {
    private WakeUpStress() {}

    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The reader sleeps although a frame is there.")
    @Outcome(expect = ACCEPTABLE, desc = "The reader saw the frame, or is woken.")
    @State
    public static class Arrival {
        private final RingPair pair = new RingPair();

        @Actor
        public void sleeper(ZZ_Result result) {
            pair.reader.armWakeUp(false);
            result.r1 = pair.poll();
        }

        @Actor
        public void writer() {
            pair.send(1, Long.BYTES);
            pair.writer.flush();
        }

        @Arbiter
        public void judge(ZZ_Result result) {
            result.r2 = pair.wakesReader.rung;
            pair.free();
        }
    }

    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The writer sleeps although there is room.")
    @Outcome(expect = ACCEPTABLE, desc = "The writer saw the room, or is woken.")
    @State
    public static class Room {
        private final RingPair pair = new RingPair().filled();

        @Actor
        public void sleeper(ZZ_Result result) {
            pair.writer.armWakeUp(true);
            result.r1 = pair.send(RingPair.CELLS + 1, Long.BYTES);
        }

        @Actor
        public void reader() {
            pair.poll();
        }

        @Arbiter
        public void judge(ZZ_Result result) {
            result.r2 = pair.wakesWriter.rung;
            pair.free();
        }
    }
}
