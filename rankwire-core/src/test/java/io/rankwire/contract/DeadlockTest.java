package io.rankwire.contract;

import static io.rankwire.DType.FLOAT32;
import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.contract.Steps.MIB;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.previous;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.rankwire.DeadlockException;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.BetweenProcesses;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Threads;
import io.rankwire.testing.Threads.Helper;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;

/** Clauses 14 and 15: programs that can never go on, and what they are told. */
class DeadlockTest {
    @OnEveryTransport
    @Execution(CONCURRENT)
    void aWrongSourceIsReportedWithItsCycleAndAHint(Transport transport) {
        transport.run(3, world -> {
            Tensor tensor = Tensor.full(FLOAT32, world.rank(), 1);
            world.isend(tensor, next(world), 17);
            int line = currentLine() + 1;
            String report = deadlock(() -> world.recv(tensor, next(world), 17));
            for (int rank = 0; rank < 3; rank++) {
                assertThat(lineOf(report, rank))
                        .contains("recv(", "float32[1]", "src=" + (rank + 1) % 3, "tag=17")
                        .containsPattern("DeadlockTest\\.java:" + line + "\\b");
            }
            assertThat(report).contains("0 -> 1 -> 2 -> 0");
            assertThat(lineStarting(report, "Sent but not received")).contains("0 -> 1", "1 -> 2", "2 -> 0", "17");
            assertThat(hints(report)).contains("src=");

            world.recv(tensor, previous(world), 17);
            assertThat(tensor.getDouble(0)).isEqualTo(previous(world));
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aWrongTagGetsAHint(Transport transport) {
        transport.run(2, world -> {
            world.send(number(1), next(world), 41);
            String report = deadlock(() -> world.recv(slot(), next(world), 14));
            assertThat(lineOf(report, world.rank())).contains("tag=14");
            assertThat(hints(report)).contains("tag", "41");
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aWrongGroupGetsAHint(Transport transport) {
        transport.run(2, world -> {
            ProcessGroup group = world.newGroup(0, 1).orElseThrow();
            world.send(number(1), next(world));
            assertThat(hints(deadlock(() -> group.recv(slot(), next(group))))).contains("group");
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aBarrierThatOneRankSkips(Transport transport) {
        transport.run(3, world -> {
            // With one source, those two ranks would be stuck whether or not the third had reached the barrier yet.
            String report = deadlock(world.rank() == 2 ? () -> world.recv(slot(), ANY_SOURCE) : world::barrier);
            assertThat(lineOf(report, 0)).contains("barrier");
            assertThat(lineOf(report, 1)).contains("barrier");
            assertThat(lineOf(report, 2)).contains("recv(");
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void sendsOverTheBudget(Transport transport) {
        transport.run(2, options -> options.unmatchedBudget(MIB), world -> {
            Tensor tensor = Noise.blank(MIB + 1);
            String report = deadlock(() -> world.send(tensor, next(world), 3));
            assertThat(lineOf(report, 0)).contains("send(", "int8[1048577]", "dst=1", "tag=3");
            assertThat(report).contains("budget");
            assertThat(tensor.fill(1).getLong(0)).isEqualTo(1);
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void tensorReadsThatWaitAndTheirRequestsStayLive(Transport transport) {
        transport.run(2, world -> {
            Tensor slot = slot();
            world.irecv(slot, next(world), 5);
            String report = deadlock(() -> slot.getLong(0));
            assertThat(lineOf(report, 1)).contains("src=0", "tag=5", "DeadlockTest.java:");
            world.send(number(1), next(world), 5);
            assertThat(slot.getLong(0)).isEqualTo(1);
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aCycleAmongSomeRanksSparesTheOthers(Transport transport) {
        Cue thrown = new Cue(2);
        transport.run(4, world -> {
            switch (world.rank()) {
                case 0 -> {
                    thrown.await();
                    world.send(number(7), 2);
                }
                case 2 -> assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
                default -> {
                    String report = deadlock(() -> world.recv(slot(), 4 - world.rank()));
                    thrown.give();
                    assertThat(lineOf(report, 1)).contains("src=3");
                    assertThat(lineOf(report, 3)).contains("src=1");
                }
            }
        });
    }

    @BetweenProcesses
    @Execution(CONCURRENT)
    void everyStuckRankThrowsEvenIfTheFirstJvmHaltsAtOnce(Transport transport) {
        try (Job job = Job.start(transport, 3, Tuning.DEFAULTS, world -> {
            Throwable thrown = catchThrowable(() -> world.recv(slot(), next(world)));
            Runtime.getRuntime().halt(thrown instanceof DeadlockException ? 42 : 1);
        })) {
            assertThat(IntStream.range(0, 3).map(job::awaitExit)).containsOnly(42);
        }
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void waitsWithAlternativesAreStuckWhenEveryAlternativeIs(Transport transport) {
        transport.run(3, world -> {
            String report = deadlock(() -> {
                switch (world.rank()) {
                    case 0 -> world.recv(slot(), ANY_SOURCE);
                    case 1 -> Request.awaitAny(world.irecv(slot(), 0), world.irecv(slot(), 2));
                    default -> world.probe(1);
                }
            });
            assertThat(lineOf(report, 2)).contains("probe(");
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void awaitAllIsStuckOnceOnlyHopelessRequestsRemain(Transport transport) {
        Cue thrown = new Cue(2);
        transport.run(3, world -> {
            if (world.rank() == 2) {
                world.send(number(1), 0);
                world.send(number(1), 1);
                thrown.await();
                return;
            }
            int peer = 1 - world.rank();
            String report = deadlock(() -> Request.awaitAll(world.irecv(slot(), 2), world.irecv(slot(), peer)));
            thrown.give();
            assertThat(lineOf(report, world.rank())).contains("src=" + peer);
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void aRankThatWaitsForItselfIsToldEachTime(Transport transport) {
        transport.run(1, world -> {
            assertThat(deadlock(() -> world.recv(slot(), 0, 1))).contains("tag=1");
            assertThat(deadlock(() -> world.recv(slot(), 0, 2))).contains("tag=2");
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void everyWaitingThreadOfAStuckRankThrows(Transport transport) {
        transport.run(2, world -> {
            Helper platform = Threads.start(() -> deadlock(() -> world.recv(slot(), next(world), 1)));
            Helper virtual =
                    Threads.start(Thread.ofVirtual(), () -> deadlock(() -> world.recv(slot(), next(world), 2)));
            platform.awaitAsleep();
            virtual.awaitAsleep();
            deadlock(() -> world.recv(slot(), next(world), 3));
            platform.join();
            virtual.join();
        });
    }

    @OnEveryTransport
    @Execution(CONCURRENT)
    void threadsAndCallbacksThatHaveEndedHideNoDeadlock(Transport transport) {
        transport.run(2, world -> {
            Threads.start(() -> world.send(number(1), next(world), 1)).join();
            world.irecv(slot(), next(world), 1)
                    .toFuture()
                    .thenRun(() -> world.tryProbe(world.rank()))
                    .join();
            deadlock(() -> world.recv(slot(), next(world), 2));
        });
    }

    @Test
    @Tag("slow")
    void aReportStaysReadableAt64Ranks() {
        Transport.LOCAL.run(64, world -> {
            world.isend(number(1), next(world));
            String report = deadlock(() -> world.recv(slot(), next(world)));
            assertThat(report.lines()).hasSizeLessThan(100).allMatch(line -> line.length() < 400);
            assertThat(hints(report)).contains("src=");
        });
    }

    private static int currentLine() {
        return Thread.currentThread().getStackTrace()[2].getLineNumber();
    }

    private static String deadlock(ThrowingCallable call) {
        return assertThatThrownBy(call)
                .isInstanceOf(DeadlockException.class)
                .actual()
                .getMessage();
    }

    private static String lineOf(String report, int rank) {
        return lineStarting(report, "rank " + rank + " ");
    }

    private static String lineStarting(String report, String start) {
        return report.lines()
                .filter(line -> line.strip().startsWith(start))
                .findFirst()
                .orElseThrow(() -> new AssertionError("no line starts with " + start + " in\n" + report));
    }

    private static String hints(String report) {
        assertThat(report).contains("Hint");
        return report.substring(report.indexOf("Hint"));
    }
}
