package io.rankwire.cuda.nccl;

import io.rankwire.cuda.binding.Nccl;
import io.rankwire.cuda.memory.Context;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Mover;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The communicators that are being aborted. {@code ncclCommAbort} tells the kernels to quit at once, but then blocks, even for
 * a communicator that otherwise does not: it joins NCCL's threads and frees memory, which waits for the whole device. So each
 * call has a thread of its own. This class is for the {@link Runner}'s thread.
 */
final class Aborts {
    /** Work that NCCL has been given. */
    static final class Launch {
        final long stream;

        /** Follows the work on its stream. It is null for as long as NCCL may not have put the work there. */
        Context.@Nullable Event end;

        Launch(long stream) {
            this.stream = stream;
        }
    }

    private record Failed(Launch launch, Thread abort, Runnable onStopped) {}

    private final Mover.Host host;
    private final Context context;
    private final List<Thread> threads = new ArrayList<>();
    private final List<Failed> failed = new ArrayList<>();

    Aborts(Mover.Host host, Context context) {
        this.host = host;
        this.context = context;
    }

    /** Aborts a communicator that is using none of the program's memory. Unlike a finalisation, that needs no peer. */
    void start(long communicator) {
        threads.add(Thread.ofPlatform()
                .name("rankwire-nccl-abort-" + host.rank())
                .daemon()
                .start(() -> abort(communicator)));
    }

    /** Aborts a communicator, and has {@link #poll} run an action once the GPU is done with its work. */
    void start(long communicator, Launch launch, Runnable onStopped) {
        start(communicator);
        failed.add(new Failed(launch, threads.getLast(), onStopped));
    }

    private void abort(long communicator) {
        try (var _ = context.enter()) {
            Nccl.ABORT.call(communicator);
        } catch (DeviceFault e) {
            host.warn("could not abort a communicator of NCCL: " + e.getMessage());
        }
    }

    boolean areOver() {
        return threads.isEmpty() && failed.isEmpty();
    }

    void poll() {
        if (areOver()) {
            return;
        }
        threads.removeIf(thread -> !thread.isAlive());
        for (Failed work : List.copyOf(failed)) {
            if (hasStopped(work.launch, !work.abort.isAlive())) {
                failed.remove(work);
                if (work.launch.end != null) {
                    work.launch.end.release();
                }
                work.onStopped.run();
            }
        }
    }

    private boolean hasStopped(Launch launch, boolean abortHasReturned) {
        try {
            if (launch.end == null && abortHasReturned) {
                launch.end = context.record(launch.stream);
            }
            return launch.end != null && launch.end.hasPassed();
        } catch (DeviceFault e) {
            // The driver cannot tell, but the abort has waited for the communicator's kernels.
            return abortHasReturned;
        }
    }
}
