package io.rankwire.contract;

import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;

/** A subgroup that the program drops without closing it. */
class DroppedGroupTest {
    @OnEveryTransport
    void isClosedOnceWhatIsPendingInItHasEnded(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                Tensor late = number(0);
                Request pending = receiveInAGroupAndDropThat(world, late);
                collectForAWhile();
                nudge(world, 1);
                pending.await();
                assertThat(late.getLong(0)).isEqualTo(7);
                while (world.tryProbe(1, 1).isEmpty()) {
                    collectForAWhile();
                }
                world.recv(late, 1, 1);
                return;
            }
            try (ProcessGroup group = world.newGroup(0, 1).orElseThrow()) {
                awaitNudge(world, 0);
                group.send(number(7), 0);
                assertThatThrownBy(() -> group.recv(number(0), 0))
                        .isInstanceOf(PeerLostException.class)
                        .hasMessageContaining("no longer holds group [0,1]");
                world.send(number(0), 0, 1);
            }
        });
    }

    private static Request receiveInAGroupAndDropThat(ProcessGroup world, Tensor into) {
        return world.newGroup(0, 1).orElseThrow().irecv(into, 1);
    }

    private static void collectForAWhile() throws InterruptedException {
        System.gc();
        Thread.sleep(200);
    }
}
