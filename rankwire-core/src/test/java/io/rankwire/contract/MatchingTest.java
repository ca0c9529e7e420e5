package io.rankwire.contract;

import static io.rankwire.DType.INT16;
import static io.rankwire.DType.INT64;
import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.P2POp;
import io.rankwire.Request;
import io.rankwire.Status;
import io.rankwire.Tensor;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Clauses 1 and 2: which message meets which receive. */
class MatchingTest {
    @OnEveryTransport
    void aReceiveTakesOnlyItsOwnSourceAndTag(Transport transport) {
        int[] tags = {0, 1, 1 << 16, Integer.MAX_VALUE};
        transport.run(3, world -> {
            if (world.rank() != 0) {
                for (int tag : tags) {
                    world.send(number(10L * tag + world.rank()), 0, tag);
                }
                nudge(world, 0);
                return;
            }
            awaitNudge(world, 1);
            awaitNudge(world, 2);
            for (int i = tags.length - 1; i >= 0; i--) {
                assertThat(recvNumber(world, 2, tags[i])).isEqualTo(10L * tags[i] + 2);
                assertThat(recvNumber(world, 1, tags[i])).isEqualTo(10L * tags[i] + 1);
            }
        });
    }

    @OnEveryTransport
    void theTagIsZeroWhenLeftOut(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                world.send(number(5), 1, 5);
                world.send(number(1), 1);
                world.isend(number(2), 1).await();
                return;
            }
            Tensor slot = slot();
            assertThat(world.recv(slot, 0).tag()).isZero();
            assertThat(slot.getLong(0)).isEqualTo(1);
            assertThat(world.irecv(slot, 0).await().tag()).isZero();
            assertThat(slot.getLong(0)).isEqualTo(2);
            assertThat(recvNumber(world, 0, 5)).isEqualTo(5);
        });
    }

    @OnEveryTransport
    void aSmallMessageNeverOvertakesALargeOne(Transport transport) {
        transport.run(2, world -> {
            for (int i = 0; i < 40; i++) {
                int size = SIZES.reversed().get(i % SIZES.size());
                if (world.rank() == 0) {
                    world.isend(Noise.of(size, i), 1, 7);
                } else {
                    Tensor received = world.recvNew(0, 7).tensor();
                    assertThat(received.count()).isEqualTo(size);
                    Noise.check(received, i);
                }
            }
        });
    }

    @OnEveryTransport
    void receivesMatchInTheOrderPostedWhateverTheirWildcards(Transport transport) {
        int[][] patterns = {{0, 3}, {ANY_SOURCE, 3}, {0, ANY_TAG}, {ANY_SOURCE, ANY_TAG}};
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                for (int i = 0; i < 64; i++) {
                    world.send(number(i), 1, 3);
                }
                return;
            }
            SplittableRandom random = new SplittableRandom(1);
            Tensor slots = Tensor.zeros(INT64, 64);
            for (int i = 0; i < 64; i++) {
                int[] pattern = patterns[random.nextInt(patterns.length)];
                world.irecv(slots.slice(i, i + 1), pattern[0], pattern[1]);
            }
            nudge(world, 0);
            assertThat(slots.toLongArray()).isEqualTo(LongStream.range(0, 64).toArray());
        });
    }

    /** With one sender, each receive takes the oldest message that fits, however the two sides interleave. */
    @OnEveryTransport
    void randomTrafficMatchesAsAModelSays(Transport transport) {
        transport.run(2, options -> options.unmatchedBudget(MIB), world -> {
            SplittableRandom random = new SplittableRandom(2);
            int[] tags = random.ints(1_500, 0, 5).toArray();
            int[] sizes = random.ints(tags.length, 0, 19).map(k -> 1 << k).toArray();
            if (world.rank() == 0) {
                for (int i = 0; i < tags.length; i++) {
                    world.isend(Noise.of(sizes[i], i), 1, tags[i]);
                }
                return;
            }
            List<Integer> left =
                    new ArrayList<>(IntStream.range(0, tags.length).boxed().toList());
            List<Runnable> checks = new ArrayList<>();
            while (!left.isEmpty()) {
                int tag = random.nextInt(4) == 0 ? ANY_TAG : tags[left.get(random.nextInt(left.size()))];
                int expected = left.stream()
                        .filter(i -> tag == ANY_TAG || tags[i] == tag)
                        .findFirst()
                        .orElseThrow();
                left.remove(Integer.valueOf(expected));
                Tensor tensor = Noise.blank(sizes[expected]);
                Request request = world.irecv(tensor, random.nextBoolean() ? 0 : ANY_SOURCE, tag);
                checks.add(() -> {
                    assertThat(request.await().tag()).isEqualTo(tags[expected]);
                    Noise.check(tensor, expected);
                });
            }
            checks.forEach(Runnable::run);
        });
    }

    @OnEveryTransport
    void anUnmatchedMessageNeverHoldsUpAMatchedOne(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            for (int tag = 0; tag < SIZES.size(); tag++) {
                if (world.rank() == 0) {
                    world.isend(Noise.of(SIZES.reversed().get(tag), tag), 1, tag);
                } else {
                    int last = SIZES.size() - 1 - tag;
                    Tensor tensor = Noise.blank(SIZES.get(tag));
                    world.recv(tensor, 0, last);
                    Noise.check(tensor, last);
                }
            }
        });
    }

    @OnEveryTransport
    void wildcardsReportTheSenderAndKeepEachSendersOrder(Transport transport) {
        transport.run(4, world -> {
            if (world.rank() != 0) {
                for (int i = 0; i < 100; i++) {
                    world.send(number(1000L * world.rank() + i), 0, 100 - i);
                }
                return;
            }
            int[] seen = new int[4];
            Tensor slot = slot();
            for (int i = 0; i < 300; i++) {
                Status status = world.recv(slot, ANY_SOURCE, ANY_TAG);
                int index = seen[status.source()]++;
                assertThat(status.tag()).isEqualTo(100 - index);
                assertThat(slot.getLong(0)).isEqualTo(1000L * status.source() + index);
            }
        });
    }

    @OnEveryTransport
    void probingDescribesAMessageWithoutTakingIt(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(Tensor.full(INT16, 9, 2, 3), 1, 4);
                awaitNudge(world, 1);
                return;
            }
            assertThat(world.tryProbe(ANY_SOURCE, ANY_TAG)).isEmpty();
            nudge(world, 0);
            for (Status status : List.of(
                    world.probe(ANY_SOURCE, ANY_TAG), world.tryProbe(0, 4).orElseThrow())) {
                assertThat(status.source()).isZero();
                assertThat(status.tag()).isEqualTo(4);
                assertThat(status.dtype()).isEqualTo(INT16);
                assertThat(status.shape()).containsExactly(2, 3);
            }
            assertThat(world.tryProbe(0, 5)).isEmpty();
            assertThat(world.recvNew(0, 4).tensor().toIntArray()).containsExactly(9, 9, 9, 9, 9, 9);
            assertThat(world.tryProbe(0, 4)).isEmpty();
            nudge(world, 0);
        });
    }

    @OnEveryTransport
    void aProbeDoesNotSeeAMessageThatAReceiveHasTaken(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                awaitNudge(world, 1);
                world.send(number(1), 1, 1);
                world.send(number(2), 1, 2);
                return;
            }
            Request first = world.irecv(slot(), 0, ANY_TAG);
            nudge(world, 0);
            assertThat(world.probe(0, ANY_TAG).tag()).isEqualTo(2);
            assertThat(first.await().tag()).isEqualTo(1);
            assertThat(recvNumber(world, 0, 2)).isEqualTo(2);
        });
    }

    @OnEveryTransport
    void aBatchPostsItsOperationsInOrderAndMayBeUsedAgain(Transport transport) {
        transport.run(3, world -> {
            Tensor in = Tensor.zeros(INT64, 2);
            Tensor out = Tensor.zeros(INT64, 2);
            List<P2POp> ops = List.of(
                    P2POp.send(out.slice(0, 1), next(world), 1),
                    P2POp.recv(in.slice(0, 1), previous(world), 1),
                    P2POp.recv(in.slice(1, 2), previous(world), 1),
                    P2POp.send(out.slice(1, 2), next(world), 1));
            for (int round = 0; round < 3; round++) {
                out.copyFrom(new long[] {world.rank(), 10 + round});
                List<Request> requests = world.batch(ops);
                assertThat(requests.stream().map(request -> request.await().source()))
                        .containsExactly(world.rank(), previous(world), previous(world), world.rank());
                assertThat(in.toLongArray()).containsExactly(previous(world), 10 + round);
            }
            assertThat(world.batch(List.of())).isEmpty();
        });
    }

    @OnEveryTransport
    void aReceiveMayFollowOneThatIsStillFindingMemory(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            byte[] large = new byte[48 << 20];
            if (world.rank() == 0) {
                world.sendBytes(large, 1, 0);
                world.send(Tensor.wrap(new int[] {7}), 1, 0);
            } else {
                int[] small = new int[1];
                world.probe(0, 0);
                var first = world.irecvBytes(0, 0);
                world.recv(Tensor.wrap(small), 0, 0);
                assertThat(first.value().length).isEqualTo(large.length);
                assertThat(small).containsExactly(7);
            }
        });
    }
}
