package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.ReduceOp.AVG;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.Message;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.util.Arrays;
import java.util.Optional;
import java.util.stream.IntStream;

/** Clauses 2 and 16: subgroups and their ranks. */
class GroupTest {
    @OnEveryTransport
    void membersAreRankedInTheOrderGiven(Transport transport) {
        transport.run(4, world -> {
            assertThat(world.localRank()).isEqualTo(world.rank());
            assertThat(world.worldRank(2)).isEqualTo(2);
            int[] members = {3, 0, 2};
            Optional<ProcessGroup> made = world.newGroup(members);
            Arrays.fill(members, 1);
            if (world.rank() == 1) {
                assertThat(made).isEmpty();
                return;
            }
            ProcessGroup group = made.orElseThrow();
            assertThat(group.size()).isEqualTo(3);
            assertThat(group.worldRank(group.rank())).isEqualTo(world.rank());
            assertThat(IntStream.range(0, 3).map(group::worldRank)).containsExactly(3, 0, 2);
            assertThat(group.localRank()).isEqualTo(world.localRank());

            assertThat(group.isend(number(world.rank()), next(group)).await().source())
                    .isEqualTo(group.rank());
            assertThat(group.probe(ANY_SOURCE).source()).isEqualTo(previous(group));
            Message message = group.recvNew(ANY_SOURCE);
            assertThat(message.source()).isEqualTo(previous(group));
            assertThat(message.tensor().getLong(0)).isEqualTo(group.worldRank(previous(group)));
        });
    }

    @OnEveryTransport
    void aGroupCanBeMadeAndUsedBeforeAnyOtherRankCalls(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 0) {
                ProcessGroup group = world.newGroup(0, 1).orElseThrow();
                SIZES.forEach(size -> group.isend(Noise.of(size, size), 1));
                Request barrier = group.barrierAsync();
                nudge(world, 1);
                barrier.await();
            } else if (world.rank() == 1) {
                awaitNudge(world, 0);
                ProcessGroup group = world.newGroup(0, 1).orElseThrow();
                SIZES.forEach(size -> Noise.check(group.recvNew(0).tensor(), size));
                group.barrier();
            }
        });
    }

    @OnEveryTransport
    void theNthCallWithAListOnAParentNamesTheSameGroup(Transport transport) {
        transport.run(3, world -> {
            if (world.rank() == 2) {
                return;
            }
            // The ranks make the same groups in different orders, and rank 0 makes some more.
            ProcessGroup[] groups = new ProcessGroup[6];
            if (world.rank() == 0) {
                world.newGroup(0, 2);
                world.newGroup(1);
                groups[0] = world.newGroup(0, 1).orElseThrow();
                groups[1] = world.newGroup(0, 1).orElseThrow();
                groups[2] = world.newGroup(1, 0).orElseThrow();
                groups[3] = groups[0].newGroup(0, 1).orElseThrow();
                groups[4] = groups[1].newGroup(0, 1).orElseThrow();
            } else {
                groups[2] = world.newGroup(1, 0).orElseThrow();
                groups[0] = world.newGroup(0, 1).orElseThrow();
                groups[1] = world.newGroup(0, 1).orElseThrow();
                groups[4] = groups[1].newGroup(0, 1).orElseThrow();
                groups[3] = groups[0].newGroup(0, 1).orElseThrow();
            }
            groups[5] = world;
            for (int i = 0; i < groups.length; i++) {
                groups[i].send(number(i), 1 - groups[i].rank());
            }
            for (int i = groups.length - 1; i >= 0; i--) {
                assertThat(recvNumber(groups[i], 1 - groups[i].rank(), ANY_TAG)).isEqualTo(i);
            }
        });
    }

    @OnEveryTransport
    void aNestedGroupTakesItsParentsRanks(Transport transport) {
        transport.run(3, world -> {
            ProcessGroup reversed = world.newGroup(2, 1, 0).orElseThrow();
            Optional<ProcessGroup> nested = reversed.newGroup(1, 0);
            assertThat(nested.isPresent()).isEqualTo(world.rank() != 0);
            reversed.close();
            nested.ifPresent(group -> {
                assertThat(IntStream.range(0, 2).map(group::worldRank)).containsExactly(1, 2);
                Tensor sum = number(world.rank());
                group.allReduce(sum, SUM);
                assertThat(sum.getLong(0)).isEqualTo(3);
            });
        });
    }

    @OnEveryTransport
    void aGroupOfOneWorks(Transport transport) {
        transport.run(2, world -> {
            ProcessGroup alone = world.newGroup(world.rank()).orElseThrow();
            Tensor tensor = Tensor.full(FLOAT32, 3, 5);
            alone.barrier();
            alone.allReduce(tensor, AVG);
            alone.send(tensor, 0);
            assertThat(alone.recvNew(ANY_SOURCE).tensor().toFloatArray()).containsExactly(3, 3, 3, 3, 3);
        });
    }

    @OnEveryTransport
    void aGroupMadeAfterItsTwinWasClosedIsANewOne(Transport transport) {
        transport.run(2, world -> {
            for (int i = 0; i < 500; i++) {
                try (ProcessGroup group = world.newGroup(0, 1).orElseThrow()) {
                    group.isend(number(i), next(group));
                    assertThat(recvNumber(group, next(group), 0)).isEqualTo(i);
                }
            }
        });
    }
}
