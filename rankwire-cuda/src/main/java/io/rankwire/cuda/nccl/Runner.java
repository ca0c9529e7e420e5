package io.rankwire.cuda.nccl;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.binding.Nccl;
import io.rankwire.cuda.memory.Allocation;
import io.rankwire.cuda.memory.Context;
import io.rankwire.cuda.memory.CudaGpu;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.os.RunningClock;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that gives NCCL work for a rank. It runs the {@link Agenda}'s jobs one after the other on one stream, and polls
 * each together with its communicator's errors. It makes a communicator when a job first needs it.
 */
final class Runner {
    private static final long YIELD_NANOS = 20_000_000;
    private static final long IDLE_YIELD_NANOS = 200_000;
    private static final long NAP_NANOS = 200_000;
    private static final long WATCH_NANOS = 50_000_000;

    /** A start that fails can leave a thread and a socket of NCCL's behind, so a team has only a few. */
    private static final int MAX_FAILED_STARTS = 3;

    private record Communicator(long handle, long generation) {}

    final CudaGpu gpu;

    private final Mover.Host host;
    private final Agenda agenda;
    private final Aborts aborts;
    private final Thread thread;
    private final Map<Team, Communicator> communicators = new HashMap<>();
    private final MemorySegment word = Arena.ofAuto().allocate(JAVA_LONG);

    /** Outlives each initialisation, which goes on in the background. */
    private final MemorySegment created = Arena.ofAuto().allocate(JAVA_LONG);

    private long stream;

    /** The two bytes with which pairs connect. An aborted kernel may use them late, so they are kept to the end. */
    private @Nullable Allocation scratch;

    /** What NCCL is running for this thread. A failure leaves it set. */
    private Aborts.@Nullable Launch launch;

    private long begunNanos;
    private long watchedNanos = System.nanoTime();
    private volatile boolean closed;

    Runner(Mover.Host host, Agenda agenda, CudaGpu gpu) {
        this.host = host;
        this.agenda = agenda;
        this.gpu = gpu;
        this.aborts = new Aborts(host, gpu.context);
        this.thread = Thread.ofPlatform()
                .name("rankwire-nccl-" + host.rank())
                .daemon()
                .inheritInheritableThreadLocals(false)
                .unstarted(this::run);
        agenda.runner = thread;
        thread.start();
    }

    /** Returns whether the thread has ended. */
    boolean close() {
        closed = true;
        LockSupport.unpark(thread);
        return !thread.isAlive();
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void run() {
        long workedNanos = System.nanoTime();
        while (true) {
            boolean last = closed;
            watchUnanswered(null);
            for (Team team : List.copyOf(communicators.keySet())) {
                abortIfCondemned(team);
            }
            aborts.poll();
            List<Job> batch = agenda.next();
            if (!batch.isEmpty()) {
                runBatch(batch);
                workedNanos = System.nanoTime();
            } else if (!aborts.areOver()) {
                LockSupport.parkNanos(NAP_NANOS);
            } else if (last) {
                break;
            } else if (System.nanoTime() - workedNanos < IDLE_YIELD_NANOS) {
                Thread.yield();
            } else {
                Thread.interrupted();
                LockSupport.parkNanos(this, agenda.unanswered().isEmpty() ? Long.MAX_VALUE : WATCH_NANOS);
            }
        }
        if (scratch != null) {
            scratch.free();
        }
        if (stream != 0) {
            gpu.context.attempt(Driver.STREAM_DESTROY, stream);
        }
    }

    private void runBatch(List<Job> batch) {
        Job first = batch.getFirst();
        begunNanos = RunningClock.nanoTime();
        try (var _ = gpu.context.enter()) {
            stream = stream != 0 ? stream : gpu.context.newStream();
            abortIfCondemned(first.team);
            Communicator known = communicators.get(first.team);
            long communicator = known != null ? known.handle : connect(first);
            execute(first, communicator, (handle, on) -> batch.forEach(job -> job.calls.issue(handle, on)));
        } catch (RuntimeException | Error e) {
            fail(batch, e instanceof DeviceFault ? String.valueOf(e.getMessage()) : e.toString());
            return;
        }
        batch.forEach(job -> agenda.end(job, null));
    }

    /** The jobs end once the GPU is done with them. Other jobs run meanwhile. */
    private void fail(List<Job> batch, String failure) {
        Job first = batch.getFirst();
        Runnable end = () -> batch.forEach(job -> agenda.end(job, failure));
        Aborts.Launch running = launch;
        launch = null;
        condemn(first, failure);
        if (running == null) {
            abortIfCondemned(first.team);
            end.run();
        } else {
            aborts.start(Objects.requireNonNull(communicators.remove(first.team)).handle, running, end);
        }
    }

    private void condemn(Job job, String failure) {
        if (job.kind != Job.Kind.COLLECTIVE && !failure.equals(Agenda.ABORTED)) {
            host.warn("NCCL failed between " + Words.ranks(job.team.members) + ", so "
                    + (job.team.refusal != null ? "their messages pass" : "a message passes") + " through the host: "
                    + failure);
        }
        agenda.condemn(job.team, job.generation);
    }

    /** A send can fail after its kernel has ended. Only this rank is told, and the peer would wait on. */
    private void watchUnanswered(@Nullable Team busy) {
        if (System.nanoTime() - watchedNanos < WATCH_NANOS) {
            return;
        }
        watchedNanos = System.nanoTime();
        for (Job job : agenda.unanswered()) {
            Communicator communicator = communicators.get(job.team);
            try {
                if (communicator != null && !job.team.equals(busy) && !job.isCondemned()) {
                    isSettled(communicator.handle);
                }
            } catch (DeviceFault e) {
                condemn(job, String.valueOf(e.getMessage()));
            }
        }
    }

    private long connect(Job job) {
        Team team = job.team;
        String refusal = team.refusal;
        if (refusal != null) {
            throw new DeviceFault(refusal);
        }
        int rank = team.members.indexOf(host.rank());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = created.fill((byte) 0);
            MemorySegment id = uniqueId(job, rank, arena);
            try {
                Nccl.INIT.call(handle, team.members.size(), id, rank, Nccl.nonBlocking(arena));
            } finally {
                if (handle.get(JAVA_LONG, 0) != 0) {
                    communicators.put(team, new Communicator(handle.get(JAVA_LONG, 0), job.generation));
                }
            }
            long communicator = handle.get(JAVA_LONG, 0);
            await(job, () -> isSettled(communicator));
            if (team.members.size() == 2) {
                connectBothWays(job, communicator, 1 - rank);
            }
            team.failedStarts = 0;
            return communicator;
        } catch (DeviceFault e) {
            String reason = String.valueOf(e.getMessage());
            if (e.permanent || (!reason.equals(Agenda.ABORTED) && ++team.failedStarts >= MAX_FAILED_STARTS)) {
                agenda.refuse(team, job.generation, reason);
            }
            throw e;
        }
    }

    private MemorySegment uniqueId(Job job, int rank, Arena arena) {
        MemorySegment id = arena.allocate(Nccl.NCCL_UNIQUE_ID_BYTES, Long.BYTES);
        if (rank == 0) {
            Nccl.UNIQUE_ID.call(id);
            agenda.shareUniqueId(job.team, job.generation, id.toArray(JAVA_BYTE));
            return id;
        }
        await(job, () -> {
            byte[] told = agenda.takeUniqueId(job.team, job.generation);
            if (told != null) {
                id.copyFrom(MemorySegment.ofArray(told));
            }
            return told != null;
        });
        return id;
    }

    /** NCCL connects a direction at its first use, in a handshake for which both ranks must have grouped alike. */
    private void connectBothWays(Job job, long communicator, int peer) {
        scratch = scratch != null ? scratch : gpu.allocate(2, () -> {});
        long address = scratch.address();
        execute(job, communicator, (handle, on) -> {
            Calls.send(address, 1, peer).issue(handle, on);
            Calls.receive(address + 1, 1, peer).issue(handle, on);
        });
    }

    private void execute(Job job, long communicator, Job.Calls calls) {
        Aborts.Launch begun = new Aborts.Launch(stream);
        launch = begun;
        Nccl.GROUP_START.call();
        try {
            calls.issue(communicator, stream);
        } finally {
            Nccl.GROUP_END.call();
        }
        // Until the communicator has settled, the work may not be on the stream.
        await(job, () -> isSettled(communicator));
        Context.Event end = gpu.context.record(stream);
        begun.end = end;
        await(job, () -> {
            boolean passed = end.hasPassed();
            return isSettled(communicator) && passed;
        });
        end.release();
        launch = null;
    }

    private boolean isSettled(long communicator) {
        Nccl.ASYNC_ERROR.call(communicator, word);
        int state = word.get(JAVA_INT, 0);
        if (state != Nccl.SUCCESS && state != Nccl.IN_PROGRESS) {
            throw Nccl.fault("NCCL reported", state);
        }
        return state == Nccl.SUCCESS;
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void await(Job job, BooleanSupplier condition) {
        for (long start = System.nanoTime(); !condition.getAsBoolean(); ) {
            if (job.isCondemned()) {
                throw new DeviceFault(Agenda.ABORTED);
            }
            if (RunningClock.nanoTime() - begunNanos > host.timeoutNanos()) {
                throw new DeviceFault("NCCL did not finish within " + Words.duration(host.timeoutNanos())
                        + "; if the job is only slow, raise the timeout (RANKWIRE_TIMEOUT)");
            }
            watchUnanswered(job.team);
            aborts.poll();
            if (System.nanoTime() - start < YIELD_NANOS) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(NAP_NANOS);
            }
        }
    }

    private void abortIfCondemned(Team team) {
        Communicator communicator = communicators.get(team);
        if (communicator != null && communicator.generation < team.generation) {
            communicators.remove(team);
            aborts.start(communicator.handle);
        }
    }
}
