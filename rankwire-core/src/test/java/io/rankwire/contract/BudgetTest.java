package io.rankwire.contract;

import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.A_WHILE;
import static io.rankwire.contract.Steps.KIB;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.MismatchException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Memory;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Clause 6: when a send completes, and what a rank holds for messages that it has not asked for. */
class BudgetTest {
    private static final Tuning ONE_MIB = options -> options.unmatchedBudget(MIB);

    @OnEveryTransport
    void aTensorMayBeReusedOnceItsSendIsComplete(Transport transport) {
        transport.run(2, world -> {
            for (Memory memory : List.of(Memory.LIBRARY, Memory.HEAP)) {
                for (int size : SIZES) {
                    Tensor tensor = memory.allocate(size).tensor();
                    if (world.rank() == 0) {
                        MemorySegment unguarded = Noise.fill(tensor, size).segment();
                        world.send(tensor, 1);
                        unguarded.fill((byte) 0);
                        nudge(world, 1);
                    } else {
                        awaitNudge(world, 0);
                        world.recv(tensor, 0);
                        Noise.check(tensor, size);
                    }
                }
            }
        });
    }

    @OnEveryTransport
    void ranksThatAllSendFirstSucceedWithinTheDefaultBudget(Transport transport) {
        transport.run(2, world -> {
            try (Tensor tensor = Noise.of(100 * MIB, world.rank())) {
                world.send(tensor, next(world));
                world.recv(tensor, next(world));
                Noise.check(tensor, next(world));
            }
        });
    }

    @OnEveryTransport
    void aFullBudgetHoldsBackASmallSendToo(Transport transport) {
        transport.run(2, ONE_MIB, world -> {
            if (world.rank() == 0) {
                world.send(Noise.blank(MIB), 1, 1);
                assertThat(world.isend(Noise.blank(4 * KIB), 1, 2).await(A_WHILE))
                        .isFalse();
            }
            world.barrier();
            if (world.rank() == 1) {
                world.recvNew(0, 1);
                world.recvNew(0, 2);
            }
        });
    }

    /** Each round needs all that the last one gave back, and takes it from another sender. */
    @OnEveryTransport
    void anyOneSenderMayUseTheWholeBudgetAgainAndAgain(Transport transport) {
        transport.run(4, ONE_MIB, world -> {
            int round = 0;
            for (int size : List.of(256, 4 * KIB, 64 * KIB, MIB, 256)) {
                int distance = 1 + round++ % 3;
                Tensor tensor = Noise.blank(size);
                for (int i = 0; i < MIB / size; i++) {
                    world.send(Noise.fill(tensor, i), (world.rank() + distance) % 4);
                }
                world.barrier();
                for (int i = 0; i < MIB / size; i++) {
                    world.recv(tensor, (world.rank() + 4 - distance) % 4);
                    Noise.check(tensor, i);
                }
                world.barrier();
            }
        });
    }

    @OnEveryTransport
    void aSendThatDoesNotFitWaitsForItsReceiveButItsEnvelopeTravels(Transport transport) {
        transport.run(2, ONE_MIB, world -> {
            if (world.rank() == 0) {
                Request send = world.isend(Noise.of(MIB + 1, 1), 1, 1);
                assertThat(send.await(A_WHILE)).isFalse();
                world.barrier();
                send.await();
                return;
            }
            assertThat(world.probe(0, 1).shape()).containsExactly(MIB + 1);
            world.barrier();
            Noise.check(world.recvNew(0, 1).tensor(), 1);
        });
    }

    @OnEveryTransport
    void aTinyMessageCountsAs256Bytes(Transport transport) {
        transport.run(2, options -> options.unmatchedBudget(100 * 256), world -> {
            if (world.rank() == 0) {
                for (int i = 0; i < 100; i++) {
                    world.send(number(i), 1);
                }
                Request oneTooMany = world.isend(number(100), 1);
                assertThat(oneTooMany.await(A_WHILE)).isFalse();
                world.barrier();
                return;
            }
            world.barrier();
            for (int i = 0; i <= 100; i++) {
                assertThat(recvNumber(world, 0, 0)).isEqualTo(i);
            }
        });
    }

    @OnEveryTransport
    void allSendersShareOneBudget(Transport transport) {
        transport.run(3, ONE_MIB, world -> {
            if (world.rank() == 1) {
                world.send(Noise.of(600 * KIB, 1), 0);
            }
            world.barrier();
            if (world.rank() == 2) {
                assertThat(world.isend(Noise.of(600 * KIB, 2), 0).await(A_WHILE))
                        .isFalse();
            }
            world.barrier();
            if (world.rank() == 0) {
                Noise.check(world.recvNew(2).tensor(), 2);
                Noise.check(world.recvNew(1).tensor(), 1);
            }
        });
    }

    @OnEveryTransport
    void aWaitingSendCompletesOnceThereIsRoom(Transport transport) {
        transport.run(2, ONE_MIB, world -> {
            if (world.rank() == 0) {
                world.send(Noise.of(MIB, 1), 1, 1);
                world.send(Noise.of(MIB, 2), 1, 2);
                world.barrier();
                return;
            }
            world.probe(0, 2);
            Noise.check(world.recvNew(0, 1).tensor(), 1);
            world.barrier();
            Noise.check(world.recvNew(0, 2).tensor(), 2);
        });
    }

    @OnEveryTransport
    void matchedReceivesAndCollectivesNeedNoBudget(Transport transport) {
        transport.run(2, ONE_MIB, world -> {
            world.send(Noise.of(MIB, 1), next(world), 1);
            for (int size : SIZES) {
                Tensor tensor = Noise.of(size, world.rank());
                world.sendRecv(tensor, next(world), tensor, next(world));
                Noise.check(tensor, next(world));

                world.allReduce(tensor.fill(3), SUM);
                assertThat(tensor.getLong(size - 1)).isEqualTo(6);
            }
            Noise.check(world.recvNew(next(world), 1).tensor(), 1);
        });
    }

    @OnEveryTransport
    void aMismatchedMessageGivesItsBudgetBack(Transport transport) {
        transport.run(2, ONE_MIB, world -> {
            for (int round = 0; round < 3; round++) {
                world.send(Noise.blank(MIB), next(world));
                world.barrier();
                assertThatThrownBy(() -> world.recv(slot(), next(world))).isInstanceOf(MismatchException.class);
            }
        });
    }
}
