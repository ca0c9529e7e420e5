package io.rankwire.contract;

import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT64;
import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.Message;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.RandomAccess;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Many ranks and many pending operations. Only quadratic behaviour would miss the harness's deadline. */
class ScaleTest {
    private static final int PENDING = 200_000;

    @OnEveryTransport
    void moreRanksThanCoresAllTalkToEachOther(Transport transport) {
        int ranks = Math.min(Runtime.getRuntime().availableProcessors() + 6, 16);
        transport.run(transport == Transport.LOCAL ? 2 * ranks : ranks, world -> {
            for (int size : List.of(8, 3_000, 300_000)) {
                for (int peer = 0; peer < world.size(); peer++) {
                    world.isend(Noise.of(size, 100L * world.rank() + peer), peer, size);
                }
                for (int i = 0; i < world.size(); i++) {
                    Message message = world.recvNew(ANY_SOURCE, size);
                    Noise.check(message.tensor(), 100L * message.source() + world.rank());
                }
            }
            Tensor token = number(world.rank());
            for (int hop = 0; hop < 20 * world.size(); hop++) {
                world.sendRecv(token, next(world), token, previous(world));
            }
            assertThat(token.getLong(0)).isEqualTo(world.rank());
        });
    }

    @OnEveryTransport
    void pendingReceivesIntoOneTensorMatchedLastFirst(Transport transport) {
        transport.run(2, world -> {
            Tensor values = Tensor.zeros(INT32, PENDING);
            if (world.rank() == 0) {
                values.copyFrom(IntStream.range(0, PENDING).toArray());
                awaitNudge(world, 1);
                for (int tag = PENDING - 1; tag >= 0; tag--) {
                    world.isend(values.slice(tag, tag + 1), 1, tag);
                }
                return;
            }
            for (int tag = 0; tag < PENDING; tag++) {
                world.irecv(values.slice(tag, tag + 1), tag % 2 == 0 ? 0 : ANY_SOURCE, tag);
            }
            nudge(world, 0);
            assertThat(values.toIntArray())
                    .isEqualTo(IntStream.range(0, PENDING).toArray());
        });
    }

    @OnEveryTransport
    void unmatchedMessagesHalfOverTheBudgetReceivedLastFirst(Transport transport) {
        transport.run(2, options -> options.unmatchedBudget(256L * PENDING / 2), world -> {
            Tensor values = Tensor.zeros(INT32, PENDING);
            List<Request> requests = new ArrayList<>();
            if (world.rank() == 0) {
                values.copyFrom(IntStream.range(0, PENDING).toArray());
                for (int tag = 0; tag < PENDING; tag++) {
                    requests.add(world.isend(values.slice(tag, tag + 1), 1, tag));
                }
            } else {
                world.probe(0, PENDING - 1);
                for (int tag = PENDING - 1; tag >= 0; tag--) {
                    requests.add(world.irecv(values.slice(tag, tag + 1), tag % 2 == 0 ? 0 : ANY_SOURCE, tag));
                }
            }
            Request.awaitAll(requests);
            assertThat(values.toIntArray())
                    .isEqualTo(IntStream.range(0, PENDING).toArray());
        });
    }

    @OnEveryTransport
    void pendingSendsOfTheSameBytes(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, world -> {
            if (world.rank() == 0) {
                Tensor value = number(7);
                for (int i = 0; i < PENDING; i++) {
                    world.isend(value, 1);
                }
                nudge(world, 1);
                value.fill(8);
                return;
            }
            awaitNudge(world, 0);
            Tensor values = Tensor.zeros(INT64, PENDING);
            for (int i = 0; i < PENDING; i++) {
                world.irecv(values.slice(i, i + 1), 0, ANY_TAG);
            }
            assertThat(Arrays.stream(values.toLongArray()).distinct()).containsExactly(7L);
        });
    }

    @Test
    void pendingReceivesCancelledLastFirst() {
        Transport.LOCAL.run(1, world -> {
            List<Request> requests =
                    Stream.generate(() -> world.irecv(slot(), 0)).limit(PENDING).toList();
            assertThat(requests.reversed().stream().filter(Request::cancel).count())
                    .isEqualTo(PENDING);
        });
    }

    /** The list counts how often it is read, since that is what would grow with the square of its length. */
    @OnEveryTransport
    void requestsDrainedAsTheyFinish(Transport transport) {
        transport.run(2, world -> {
            int count = 20_000;
            Tensor values = Tensor.zeros(INT32, count);
            if (world.rank() == 1) {
                for (int tag = 0; tag < count; tag++) {
                    awaitNudge(world, 0);
                    world.send(values.slice(0, 1), 0, tag);
                }
                return;
            }
            List<Request> all = IntStream.range(0, count)
                    .mapToObj(tag -> world.irecv(values.slice(tag, tag + 1), 1, tag))
                    .toList();
            CountingList open = new CountingList(all);
            for (; !open.isEmpty(); open.first++) {
                nudge(world, 1);
                assertThat(Request.awaitAny(open)).isZero();
            }
            assertThat(open.reads).isLessThan((long) count * count / 8);
        });
    }

    private static final class CountingList extends AbstractList<Request> implements RandomAccess {
        private final List<Request> requests;
        int first;
        long reads;

        CountingList(List<Request> requests) {
            this.requests = requests;
        }

        @Override
        public Request get(int index) {
            reads++;
            return requests.get(first + index);
        }

        @Override
        public int size() {
            return requests.size() - first;
        }
    }

    @Test
    void awaitAnyFindsTheLastOfALongListWhetherItEndsEarlyOrLate() {
        Rankwire.runLocal(2, world -> {
            int count = 5_000;
            if (world.rank() == 1) {
                world.send(number(1), 0, count - 1);
                awaitNudge(world, 0);
                Thread.sleep(100);
                world.send(number(1), 0, count - 2);
                // Its close would end the other receives too, and the first of them would be the answer.
                awaitNudge(world, 0);
                return;
            }
            List<Request> open = new ArrayList<>();
            IntStream.range(0, count).forEach(tag -> open.add(world.irecv(number(0), 1, tag)));
            assertThat(Request.awaitAny(open)).isEqualTo(count - 1);
            open.removeLast();
            nudge(world, 1);
            assertThat(Request.awaitAny(open)).isEqualTo(count - 2);
            open.forEach(Request::cancel);
            nudge(world, 1);
        });
    }

    @Test
    void groupsClosedBesideManyMessagesAndReceivesOfTheWorld() {
        Rankwire.runLocal(1, world -> {
            List<Request> receives = new ArrayList<>();
            for (int i = 0; i < PENDING; i++) {
                world.send(number(i), 0, 0);
                receives.add(world.irecv(number(0), 0, 1));
            }
            for (int i = 0; i < PENDING / 4; i++) {
                try (ProcessGroup group = world.newGroup(0).orElseThrow()) {
                    group.barrier();
                }
            }
            for (int i = 0; i < PENDING; i++) {
                world.sendRecv(number(i), 0, 1, number(0), 0, 0);
            }
            Request.awaitAll(receives);
        });
    }

    @Test
    void anInterruptedAwaitAnyStillFindsAnEndedRequestFarDownTheList() {
        Rankwire.runLocal(1, world -> {
            List<Request> open = new ArrayList<>();
            IntStream.range(0, 1_000).forEach(tag -> open.add(world.irecv(number(0), 0, tag)));
            world.send(number(1), 0, 999);
            open.getLast().await();
            Thread.currentThread().interrupt();
            assertThat(Request.awaitAny(open)).isEqualTo(999);
            assertThat(Thread.interrupted()).isTrue();
            open.forEach(Request::cancel);
        });
    }
}
