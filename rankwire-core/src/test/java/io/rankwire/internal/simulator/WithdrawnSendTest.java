package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.PointToPoint;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.type.Datatype;
import org.junit.jupiter.api.Test;

class WithdrawnSendTest {
    /** Between two ranks this is a race, but a rank's own calls have an order. */
    @Test
    void aSendToItselfThatHasThrownMatchesNoLaterReceive() {
        try (Cable loop = Cable.loop(2048, null)) {
            PointToPoint calls = new Driver(0, Driver.NO_BUDGET, () -> 0, loop.near()).calls();
            Operation send = calls.startSend(Region.allocate(Datatype.INT8, new long[] {1}), 0, 0, true);
            assertThat(send.isDone()).isFalse();
            assertThat(send.giveUp(new Failure.Interrupted("interrupted"))).isFalse();

            assertThat(calls.receiveNew(0, 0, false).isDone()).isFalse();
        }
    }
}
