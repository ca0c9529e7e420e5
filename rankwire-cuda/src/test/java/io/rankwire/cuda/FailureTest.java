package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.cuda.binding.Driver;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import io.rankwire.testing.Warnings;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Errors of the driver and of NCCL, and ranks that die with work on the GPU. */
class FailureTest {
    private static final int LARGE = Tensors.LARGE;

    private static void passAndCheck(ProcessGroup world, Device gpu, int seed) {
        Tensor tensor = world.rank() == 0 ? Tensors.noise(gpu, LARGE, seed) : Tensors.blank(gpu, LARGE);
        Tensors.pass(world, tensor);
        Tensors.check(tensor, seed);
    }

    @Test
    void memoryThatCannotBeMappedIsStagedWithOneWarning() {
        Doubles.require();
        Route.IPC.runWithFallbacks(2, Tuning.DEFAULTS, (world, gpu) -> {
            Warnings warnings = Warnings.fromNow();
            Knob.REFUSE_IPC.whileSet(() -> IntStream.range(0, 2).forEach(seed -> passAndCheck(world, gpu, seed)));
            assertThat(warnings.containing("CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"))
                    .hasSize(world.rank());
        });
    }

    @Test
    void memoryThatCannotBeExportedIsStagedWithOneWarning() {
        Doubles.require();
        Route.IPC.runWithFallbacks(2, Tuning.DEFAULTS, (world, gpu) -> {
            Warnings warnings = Warnings.fromNow();
            // A size that no other test has left in the pool with a handle.
            Tensor tensor = Tensors.noise(gpu, 777_777, world.rank());
            Knob.REFUSE_EXPORT.whileSet(() -> IntStream.range(0, 2).forEach(_ -> Tensors.pass(world, tensor)));
            Tensors.check(tensor, 0);
            assertThat(warnings.containing("cuIpcGetMemHandle returned")).hasSize(1 - world.rank());
        });
    }

    @ParameterizedTest
    @CsvSource({"STAGED, 0", "IPC, 0", "IPC, 1", "NCCL, 0", "NCCL, 1"})
    void aStreamWhoseEventFailsIsNotTakenForFinished(Route route, int failing) {
        Doubles.require();
        route.runWithFallbacks(2, Tuning.NO_BUDGET, (world, gpu) -> {
            Tensor tensor = Tensors.noise(gpu, Tensors.MIB, world.rank());
            if (world.rank() != failing) {
                Throwable failure = catchThrowable(() -> Tensors.pass(world, tensor));
                if (world.rank() == 1) {
                    assertThat(failure).hasMessageContaining("took the message back");
                }
                world.barrier();
                return;
            }
            try (var stream = new Native.HeldStream(gpu)) {
                Knob.FAULTY_STREAM.set(stream.handle);
                tensor.orderAfter(stream.handle);
                for (Runnable use : List.<Runnable>of(() -> Tensors.pass(world, tensor), tensor::devicePointer)) {
                    assertThatThrownBy(use::run)
                            .hasMessageContaining("cuEventQuery returned CUDA_ERROR_INVALID_HANDLE");
                }
            } finally {
                Knob.FAULTY_STREAM.set(0);
            }
            Poll.until("the stream", () -> catchThrowable(() -> tensor.fill(3)) == null);
            assertThat(tensor.getLong(0)).isEqualTo(3);
            world.barrier();
        });
    }

    @Test
    void aRanksSecondGpuIsStagedWithOneWarning() {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.DEFAULTS, (world, gpu) -> {
            Warnings warnings = Warnings.fromNow();
            passAndCheck(world, gpu, 1);
            IntStream.range(0, 2).forEach(seed -> passAndCheck(world, world.rank() == 0 ? Device.cuda(2) : gpu, seed));
            assertThat(warnings.containing("tensors on cuda:2 pass through the host"))
                    .hasSize(1 - world.rank());
        });
    }

    @Test
    void anAbortThatBlocksHoldsUpNeitherItsOperationNorTheNext() {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.NO_BUDGET, (world, gpu) -> {
            passAndCheck(world, gpu, 1);
            Knob.STALL_NCCL_ABORTS.whileSet(() -> {
                Knob.FAIL_NCCL_KERNELS.set(world.rank());
                passAndCheck(world, gpu, 2);
                assertThat(Knob.NCCL_BYTES.during(() -> passAndCheck(world, gpu, 3)))
                        .isGreaterThanOrEqualTo(LARGE);
            });
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void afterAnAsynchronousErrorTheMessageIsStagedAndNcclWorksAgain(int failing) {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.DEFAULTS, (world, gpu) -> {
            Warnings warnings = Warnings.fromNow();
            passAndCheck(world, gpu, 1);
            Knob.FAIL_NCCL_KERNELS.set(world.rank() == failing ? 1 : 0);
            passAndCheck(world, gpu, 2);
            assertThat(warnings.containing("lost a connection")).hasSize(world.rank() == failing ? 1 : 0);
            assertThat(Knob.NCCL_BYTES.during(() -> passAndCheck(world, gpu, 3)))
                    .isGreaterThanOrEqualTo(LARGE);
        });
    }

    @Test
    void anAsynchronousErrorFailsItsCollectiveOnEveryRank() {
        Doubles.require();
        Route.NCCL.run(3, (world, gpu) -> {
            Tensor tensor = Tensor.full(gpu, DType.INT32, 1, 1000);
            Knob.FAIL_NCCL_KERNELS.set(world.rank() == 2 ? 1 : 0);
            assertThatThrownBy(() -> world.allReduce(tensor, ReduceOp.SUM))
                    .hasMessageContaining("failed on the GPU of rank 2")
                    .hasMessageContaining("lost a connection");
            assertThatThrownBy(() -> tensor.getLong(0)).isInstanceOf(RankwireException.class);
            world.allReduce(tensor.fill(2), ReduceOp.SUM);
            assertThat(tensor.getLong(999)).isEqualTo(6);
        });
    }

    @Test
    void ranksThatShareAGpuAreToldWhyNcclRefuses() {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.DEFAULTS, (world, _) -> {
            Device gpu = Device.cuda(0);
            long inits = Knob.NCCL_INITS.during(() -> {
                for (int i = 0; i < 3; i++) {
                    assertThatThrownBy(() -> world.allReduce(Tensors.blank(gpu, 4), ReduceOp.SUM))
                            .hasMessageContaining("Duplicate GPU detected");
                    passAndCheck(world, gpu, i);
                }
            });
            assertThat(inits).isOne();
            Poll.until("the abort", () -> Knob.NCCL_COMMUNICATORS.get() == 0);
        });
    }

    @ParameterizedTest
    @CsvSource({"STAGED, 0", "STAGED, 1", "IPC, 1", "NCCL, 0", "NCCL, 1"})
    void aGpuThatHasFailedFailsItsOperationsAndNothingHangs(Route route, int failing) {
        Doubles.require();
        route.runWithFallbacks(2, Tuning.DEFAULTS, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, LARGE);
            Tensor operand = Tensors.blank(gpu, LARGE);
            Knob.STICKY_ERROR.set(world.rank() == failing ? 1 : 0);
            Throwable failure = catchThrowable(() -> Tensors.pass(world, tensor));
            if (world.rank() == failing) {
                assertThat(failure)
                        .isInstanceOf(RankwireException.class)
                        .hasMessageContaining("CUDA_ERROR_ILLEGAL_ADDRESS");
            } else if (world.rank() == 1) {
                assertThat(failure).hasMessageContaining("took the message back");
            }
            world.barrier();
            assertThatThrownBy(() -> world.allReduce(operand, ReduceOp.SUM))
                    .hasMessageContaining("CUDA_ERROR_ILLEGAL_ADDRESS");
            Knob.STICKY_ERROR.set(0);
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDeathInsideNcclAbortsOnlyTheCommunicatorsOfTheDeadRank(boolean inCollective) {
        Doubles.require();
        Cue inside = new Cue();
        try (Job job = Route.NCCL.start(3, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, LARGE);
            if (world.rank() == 2) {
                world.sendRecv(tensor, 0, Tensors.blank(gpu, LARGE), 0);
                world.barrier();
                Knob.STALL_NCCL.set(1);
                Request _ = inCollective ? world.allReduceAsync(tensor, ReduceOp.SUM) : world.isend(tensor, 0);
                Poll.until("the kernel", () -> Knob.STALL_NCCL.get() > 1);
                inside.give();
                Thread.sleep(Transport.DEADLINE);
            }
            Request doomed = null;
            if (world.rank() == 0) {
                world.sendRecv(tensor, 2, Tensors.blank(gpu, LARGE), 2);
                doomed = inCollective ? null : world.irecv(tensor, 2);
            }
            world.barrier();
            doomed = inCollective ? world.allReduceAsync(tensor, ReduceOp.SUM) : doomed;
            if (doomed != null) {
                assertThatThrownBy(doomed::await).isInstanceOf(PeerLostException.class);
            }
            // An aborted kernel that still ran would spoil these values.
            tensor.fill(3);
            ProcessGroup survivors = world.shrink();
            assertThat(Knob.NCCL_COLLECTIVES.during(() -> survivors.allReduce(tensor, ReduceOp.SUM)))
                    .isOne();
            assertThat(tensor.getLong(LARGE - 1)).isEqualTo(6);
            passAndCheck(survivors, gpu, 1);
        })) {
            inside.await();
            job.kill(2);
            job.awaitSuccess(0, 1);
        }
    }

    @Test
    void anAbortReturnsWhileAKernelHangs() {
        Doubles.require();
        Route.NCCL.run(2, (world, gpu) -> {
            Tensor tensor = Tensors.blank(gpu, LARGE);
            Tensors.pass(world, tensor);
            if (world.rank() == 0) {
                world.barrier();
                assertThatThrownBy(() -> world.send(tensor, 1)).isInstanceOf(PeerLostException.class);
                return;
            }
            Knob.STALL_NCCL.whileSet(() -> {
                Request received = world.irecv(tensor, 0);
                world.barrier();
                Poll.until("the kernel", () -> Knob.STALL_NCCL.get() > 1);
                world.abort(new IllegalStateException("enough"));
                assertThatThrownBy(received::await).hasMessageContaining("aborted");
            });
            assertThat(Knob.NCCL_COMMUNICATORS.get()).isZero();
        });
    }

    @ParameterizedTest
    @EnumSource(names = {"IPC", "NCCL"})
    void aRankThatIsKilledAmidTransfersIsReportedAndTheGpuWorksOn(Route route) {
        Cue busy = new Cue();
        try (Job job = route.start(2, (world, gpu) -> {
            int peer = 1 - world.rank();
            Tensor sent = Tensors.noise(gpu, LARGE, world.rank());
            Tensor received = Tensors.blank(gpu, LARGE);
            assertThatThrownBy(() -> {
                        for (int round = 0; ; round++) {
                            world.sendRecv(sent, peer, received, peer);
                            world.broadcast(received, round % 2);
                            if (round == 1 && world.rank() == 0) {
                                busy.give();
                            }
                        }
                    })
                    .isInstanceOf(PeerLostException.class);
            world.shrink().sendRecv(sent, 0, received, 0);
            Tensors.check(received, 0);
            if (Doubles.IN_USE) {
                Poll.until("the cleanup", () -> Knob.IPC_MAPPINGS.get() + Knob.NCCL_COMMUNICATORS.get() == 0);
            }
        })) {
            busy.await();
            job.kill(1);
            job.awaitSuccess(0);
        }
    }

    @ParameterizedTest
    @CsvSource({"IPC, STALL_IPC, 1", "NCCL, STALL_NCCL, 0"})
    void wrappedMemoryMayBeFreedOnceItsSendHasFailed(Route route, Knob stall, int stalled) {
        Doubles.require();
        Cue moving = new Cue();
        Cue interrupted = new Cue();
        route.run(2, Tuning.NO_BUDGET, (world, gpu) -> {
            passAndCheck(world, gpu, 1);
            stall.set(world.rank() == stalled ? 1 : 0);
            Thread self = Thread.currentThread();
            Thread director = Thread.ofPlatform().start(() -> {
                if (world.rank() == stalled) {
                    Poll.until("the move", () -> stall.get() > 1);
                    moving.give();
                }
                moving.await();
                if (world.rank() == 0) {
                    self.interrupt();
                    interrupted.give();
                }
                interrupted.await();
                LockSupport.parkNanos(Tensors.A_WHILE.toNanos());
                Knob.STALL_IPC.set(0);
            });
            if (world.rank() == 0) {
                long pointer = Native.context(gpu).get(Driver.ALLOCATE, (long) LARGE);
                Throwable failure = catchThrowable(() -> world.send(Tensor.wrap(gpu, pointer, DType.INT8, LARGE), 1));
                assertThat(Knob.NCCL_COMMUNICATORS.get()).isZero();
                // The double ends the process if the peer still has it mapped.
                Native.context(gpu).call(Driver.FREE, pointer);
                assertThat(failure).isInstanceOf(WaitInterruptedException.class);
                assertThat(Thread.interrupted()).isTrue();
            } else {
                assertThatThrownBy(() -> world.recv(Tensors.blank(gpu, LARGE), 0))
                        .hasMessageContaining("took the message back");
            }
            director.join();
            stall.set(0);
            passAndCheck(world, gpu, 2);
        });
    }

    @Test
    void aTransferThatStallsInNcclIsStagedAfterTheTimeout() {
        Doubles.require();
        Tuning impatient = options -> options.unmatchedBudget(0).timeout(Duration.ofSeconds(2));
        Route.NCCL.runWithFallbacks(2, impatient, (world, gpu) -> {
            Tensor tensor = Tensors.noise(gpu, LARGE, world.rank());
            Knob.STALL_NCCL.whileSet(() -> {
                Request request = world.rank() == 0 ? world.isend(tensor, 1) : world.irecv(tensor, 0);
                assertThat(request.await(Transport.DEADLINE.dividedBy(2))).isTrue();
            });
            Tensors.check(tensor, 0);
            assertThat(Knob.NCCL_COMMUNICATORS.get()).isZero();
        });
    }

    @Test
    void aSuspensionDoesNotCountAgainstNccl() {
        Doubles.require();
        Tuning impatient = options -> options.unmatchedBudget(0).timeout(Duration.ofSeconds(2));
        Route.NCCL.run(2, impatient, (world, gpu) -> {
            Tensor tensor = Tensors.noise(gpu, LARGE, world.rank());
            List<String> suspend = List.of("sh", "-c", "kill -STOP $PPID; sleep 2; kill -CONT $PPID");
            world.barrier();
            Knob.STALL_NCCL.whileSet(() -> {
                Request request = world.rank() == 0 ? world.isend(tensor, 1) : world.irecv(tensor, 0);
                assertThat(request.await(Tensors.A_WHILE)).isFalse();
                new Child(suspend, Map.of()).assertSuccess();
            });
            Tensors.check(tensor, 0);
            world.barrier();
        });
    }

    @Test
    void aSendThatFailsAfterItsKernelHasEndedIsStaged() {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.NO_BUDGET, (world, gpu) -> {
            Warnings warnings = Warnings.fromNow();
            passAndCheck(world, gpu, 1);
            Knob.LOSE_NCCL_SENDS.set(world.rank() == 0 ? 1 : 0);
            passAndCheck(world, gpu, 2);
            assertThat(warnings.containing("lost a connection")).hasSize(world.rank() == 0 ? 1 : 0);
        });
    }

    @Test
    void aCommunicatorThatKeepsFailingIsGivenUpOnEveryRank() {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.NO_BUDGET, (world, gpu) -> {
            Knob.FAIL_NCCL_INITS.set(100L * world.rank());
            long inits = Knob.NCCL_INITS.during(() -> {
                IntStream.range(0, 5).forEach(seed -> passAndCheck(world, gpu, seed));
                assertThatThrownBy(() -> world.allReduce(Tensors.blank(gpu, 4), ReduceOp.SUM))
                        .hasMessageContaining("ncclCommInitRankConfig returned the error 2");
            });
            Knob.FAIL_NCCL_INITS.set(0);
            assertThat(inits).isEqualTo(3);
        });
    }

    @Test
    void aCommunicatorThatCouldNotBeMadeIsTriedAgain() {
        Doubles.require();
        Route.NCCL.runWithFallbacks(2, Tuning.NO_BUDGET, (world, gpu) -> {
            Knob.FAIL_NCCL_INITS.set(world.rank());
            assertThat(Knob.NCCL_BYTES.during(() -> passAndCheck(world, gpu, 1)))
                    .isZero();
            assertThat(Knob.NCCL_BYTES.during(() -> passAndCheck(world, gpu, 2)))
                    .isGreaterThanOrEqualTo(LARGE);
        });
    }
}
