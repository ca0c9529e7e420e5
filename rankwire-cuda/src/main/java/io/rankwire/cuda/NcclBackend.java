package io.rankwire.cuda;

import io.rankwire.cuda.nccl.NcclMover;
import io.rankwire.internal.backend.Backend;
import io.rankwire.internal.backend.Session;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.runtime.Embedder;
import io.rankwire.internal.runtime.World;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** The default backend, with NCCL to move what is on the GPUs. */
public final class NcclBackend implements Backend {
    /** For {@link java.util.ServiceLoader}. */
    public NcclBackend() {}

    @Override
    public String name() {
        return "nccl";
    }

    @Override
    public Session join(Settings settings) {
        try {
            checkLibraries();
        } catch (Failure e) {
            tellPeers(settings, e);
            throw e;
        }
        return sessions(List.of(World.join(settings)), settings, environment()).getFirst();
    }

    /** Joins only to abort. It waits like any rank, since the others may spend many seconds in starting their drivers. */
    private static void tellPeers(Settings settings, Failure reason) {
        CompletableFuture<Void> warning = CompletableFuture.runAsync(
                () -> Warnings.log(reason.getMessage() + ". This rank waits for the others, only to tell them"),
                CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS));
        try {
            World.join(settings).abort(reason);
        } catch (Failure e) {
            reason.addSuppressed(e);
        } finally {
            warning.cancel(false);
        }
    }

    @Override
    public List<Session> local(int ranks, Settings settings) {
        checkLibraries();
        return sessions(World.local(ranks, settings), settings, environment());
    }

    private static void checkLibraries() {
        try {
            refuseBlocking();
            CudaProvider cuda = new CudaProvider();
            cuda.count();
            cuda.ncclVersion();
        } catch (Failure e) {
            throw new Failure("the backend \"nccl\" cannot start: " + e.getMessage(), e);
        }
    }

    /** A host program such as Python may have changed the variables that NCCL reads since the JVM took its copy. */
    private static Map<String, String> environment() {
        return Embedder.HOST.isBound() ? Embedder.HOST.get().environment() : System.getenv();
    }

    /** NCCL lets this variable override a communicator's configuration. */
    private static void refuseBlocking() {
        String value = environment().get("NCCL_COMM_BLOCKING");
        if (value != null && !value.isBlank() && !value.strip().equals("0")) {
            throw new Failure(
                    "NCCL_COMM_BLOCKING is \"" + value
                            + "\", but a communicator that blocks cannot be aborted when a rank is lost; unset it, or set it to 0");
        }
    }

    /** Takes the ranks that this process has of one world. Only now is it known where the others are. */
    private static List<Session> sessions(List<World> ranks, Settings settings, Map<String, String> environment) {
        try {
            boolean mayListen = settings.trustedNetwork()
                    || NcclSockets.stayOnLoopback(ranks.getFirst().engine().world(), environment);
            ranks.forEach(rank ->
                    rank.engine().messages.movers.install(mayListen ? NcclMover::new : NcclMover::withoutSockets));
            return ranks.stream()
                    .<Session>map(rank -> new NcclSession(rank, settings, environment))
                    .toList();
        } catch (Failure e) {
            ranks.forEach(rank -> rank.abort(e));
            throw e;
        }
    }

    /** Gives NCCL to each world that succeeds its own, under the variables with which the first one started. */
    private static final class NcclSession extends Session {
        private final Settings settings;
        private final Map<String, String> environment;

        NcclSession(World world, Settings settings, Map<String, String> environment) {
            super(world);
            this.settings = settings;
            this.environment = environment;
        }

        @Override
        public Session succeed(Supplier<World> next) {
            return sessions(List.of(next.get()), settings, environment).getFirst();
        }
    }
}
