package io.rankwire.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.type.Datatype;
import org.junit.jupiter.api.Test;

class WithdrawnSendTest {
    /** Between two ranks this is a race, but a rank's own calls have an order. */
    @Test
    void aSendToItselfThatHasThrownMatchesNoLaterReceive() {
        try (Cable loop = Cable.loop(2048, null)) {
            Limits noBudget = new Limits(Long.MAX_VALUE, Long.MAX_VALUE, 0, true);
            Terms[] terms = {Terms.of(noBudget, 1)};
            Engine engine =
                    new Engine(0, new Endpoint[] {loop.near()}, terms, noBudget, new Census(false), () -> 0, _ -> {});
            PointToPoint calls = new PointToPoint(engine.world());
            Operation send = calls.prepareSend(Region.allocate(Datatype.INT8, new long[] {1}), 0, 0, true);
            send.post();
            assertThat(send.isDone()).isFalse();
            assertThat(send.giveUp(new Failure.Interrupted("interrupted"))).isFalse();

            assertThat(calls.receiveNew(0, 0, false).isDone()).isFalse();
        }
    }
}
