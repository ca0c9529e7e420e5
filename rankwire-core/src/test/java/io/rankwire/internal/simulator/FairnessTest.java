package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Views;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.type.Datatype;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A long payload to a peer does not hold up a shorter one that follows it. */
class FairnessTest {
    enum Route {
        SHARED_COPY,
        RING_STREAM,
        SOCKET_STREAM
    }

    @ParameterizedTest
    @EnumSource
    void theSecondEndsLongBeforeTheFirst(Route route) {
        try (Cable between = cable(route);
                Cable senderLoop = Cable.loop(2048, null);
                Cable receiverLoop = Cable.loop(2048, null)) {
            Driver sender = new Driver(0, Driver.NO_BUDGET, () -> 0, senderLoop.near(), between.near());
            Driver receiver = new Driver(1, Driver.NO_BUDGET, () -> 0, between.far(), receiverLoop.near());
            Region source = Region.allocate(Datatype.INT8, new long[] {32 << 20});
            Region target = Region.allocate(Datatype.INT8, new long[] {33 << 20});
            Operation first = receiver.calls().startReceive(Views.slice(target, 0, 32 << 20), 0, 0, false);
            Operation second = receiver.calls().startReceive(Views.slice(target, 32 << 20, 33 << 20), 0, 0, false);
            sender.calls().startSend(source, 1, 0, false);
            sender.calls().startSend(Views.slice(source, 0, 1 << 20), 1, 0, false);

            advanceUntilEnded(second, sender, receiver);
            assertThat(first.hasEnded()).isFalse();
            advanceUntilEnded(first, sender, receiver);

            List.of(sender, receiver).forEach(engine -> engine.abort(new Failure("the test is over")));
            List.of(source, target).forEach(tensor -> tensor.storage().close());
        }
    }

    private static Cable cable(Route route) {
        SharedHeap heap = SharedHeap.instance();
        return switch (route) {
            case SHARED_COPY -> Cable.rings(1 << 16, heap == null ? null : heap.memory());
            case RING_STREAM -> Cable.rings(1 << 16, null);
            case SOCKET_STREAM -> Cable.socket(1 << 16, 1 << 16, new SplittableRandom(0), () -> {});
        };
    }

    private static void advanceUntilEnded(Operation receive, Driver sender, Driver receiver) {
        while (!receive.hasEnded()) {
            sender.advance();
            receiver.advance();
        }
        assertThat(receive.error()).isNull();
    }
}
