package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.rankwire.P2POp;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.util.Arrays;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

/** Clause 2: a bad argument is refused by name, before any byte moves. */
class ArgumentTest {
    @OnEveryTransport
    void aRankOutOfRange(Transport transport) {
        transport.run(3, world -> {
            for (int rank : List.of(-1, 3, Integer.MAX_VALUE)) {
                refused(rank, sends(world, rank, 0));
                refused(rank, receives(world, rank, 0));
                refused(rank, List.of(() -> world.worldRank(rank), () -> world.newGroup(0, rank)));
            }
            world.newGroup(0, 1).ifPresent(pair -> {
                refused(2, sends(pair, 2, 0));
                refused(2, receives(pair, 2, 0));
            });
            assertNothingMoved(world);
        });
    }

    @OnEveryTransport
    void aNegativeTag(Transport transport) {
        transport.run(2, world -> {
            for (int tag : List.of(-1, Integer.MIN_VALUE + 1)) {
                refused(tag, sends(world, next(world), tag));
                refused(tag, receives(world, next(world), tag));
            }
            assertNothingMoved(world);
        });
    }

    @OnEveryTransport
    void aWildcardInASend(Transport transport) {
        transport.run(2, world -> {
            refused("ANY_SOURCE", sends(world, ANY_SOURCE, 0));
            refused("ANY_TAG", sends(world, next(world), ANY_TAG));
            assertNothingMoved(world);
        });
    }

    @Test
    void nulls() {
        Transport.LOCAL.run(2, world -> {
            Request request = world.irecv(slot(), 0, 1);
            refused(
                    "null",
                    List.of(
                            () -> world.send(null, 0),
                            () -> world.isend(null, 0),
                            () -> world.recv(null, 0),
                            () -> world.irecv(null, 0),
                            () -> world.sendRecv(slot(), 0, null, 0),
                            () -> world.batch(null),
                            () -> world.batch(Arrays.asList(P2POp.send(slot(), 0), null)),
                            () -> world.allReduce(null, SUM),
                            () -> world.allReduce(slot(), (ReduceOp) null),
                            () -> world.newGroup((int[]) null),
                            () -> request.await(null),
                            () -> Request.awaitAll(request, null),
                            () -> Request.awaitAny(request, null)));
            request.cancel();
            assertNothingMoved(world);
        });
    }

    @Test
    void emptyAndRepeatingLists() {
        Transport.LOCAL.run(2, world -> {
            refused(1, List.of(() -> world.newGroup(1, 0, 1)));
            assertThatIllegalArgumentException().isThrownBy(world::newGroup);
            assertThatIllegalArgumentException().isThrownBy(Request::awaitAny);
            Request.awaitAll();
        });
    }

    @Test
    void aLocalWorldOfNoRanks() {
        refused(0, List.of(() -> Rankwire.runLocal(0, ProcessGroup::barrier)));
        refused(-3, List.of(() -> Rankwire.runLocal(-3, ProcessGroup::barrier)));
    }

    private static List<ThrowingCallable> sends(ProcessGroup group, int dst, int tag) {
        return List.of(
                () -> group.send(slot(), dst, tag),
                () -> group.isend(slot(), dst, tag),
                () -> group.sendRecv(slot(), dst, tag, slot(), previous(group), 0),
                () -> group.batch(List.of(P2POp.send(slot(), dst, tag))));
    }

    private static List<ThrowingCallable> receives(ProcessGroup group, int src, int tag) {
        return List.of(
                () -> group.recv(slot(), src, tag),
                () -> group.irecv(slot(), src, tag),
                () -> group.recvNew(src, tag),
                () -> group.irecvNew(src, tag),
                () -> group.probe(src, tag),
                () -> group.tryProbe(src, tag),
                () -> group.sendRecv(slot(), next(group), 0, slot(), src, tag),
                () -> group.batch(List.of(P2POp.recv(slot(), src, tag))));
    }

    private static void refused(Object value, List<ThrowingCallable> calls) {
        for (ThrowingCallable call : calls) {
            assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(value.toString());
        }
    }

    /** A message or a receive that a refused call had left behind would get in the way of this exchange. */
    private static void assertNothingMoved(ProcessGroup world) {
        world.send(number(42), next(world));
        assertThat(recvNumber(world, ANY_SOURCE, ANY_TAG)).isEqualTo(42);
        world.barrier();
    }
}
