package io.rankwire.cuda;

import io.rankwire.cuda.nccl.NcclMover;
import io.rankwire.internal.backend.Backend;
import io.rankwire.internal.backend.Session;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.runtime.Embedder;
import io.rankwire.internal.runtime.World;
import java.util.List;
import java.util.Map;
import java.util.Optional;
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
            Optional<String> blocking = whyBlocking(environment());
            if (blocking.isPresent()) {
                throw new Failure(blocking.get());
            }
            CudaProvider cuda = new CudaProvider();
            cuda.count();
            cuda.ncclVersion();
        } catch (Failure e) {
            throw new Failure("the backend \"nccl\" cannot start: " + e.getMessage(), e);
        }
    }

    private static Optional<String> whyUnfit() {
        try {
            new CudaProvider().ncclVersion();
            return Optional.empty();
        } catch (Failure e) {
            return Optional.of(e.getMessage());
        }
    }

    /** A host program such as Python may have changed the variables that NCCL reads since the JVM took its copy. */
    private static Map<String, String> environment() {
        return Embedder.HOST.isBound() ? Embedder.HOST.get().environment() : System.getenv();
    }

    /** NCCL lets this variable override a communicator's configuration. */
    private static Optional<String> whyBlocking(Map<String, String> environment) {
        String value = environment.getOrDefault("NCCL_COMM_BLOCKING", "");
        return value.isBlank() || value.strip().equals("0")
                ? Optional.empty()
                : Optional.of(
                        "NCCL_COMM_BLOCKING is \"" + value
                                + "\", but a communicator that blocks cannot be aborted when a rank is lost; unset it, or set it to 0");
    }

    /**
     * Has a rank of the default backend use NCCL with the peers that can too, or returns why it must not. The host program has
     * loaded NCCL, and calls this before the rank's first transfer on a GPU.
     */
    public static Optional<String> prefer(Communicator world, Map<String, String> environment) {
        Optional<String> obstacle = whyBlocking(environment).or(NcclBackend::whyUnfit);
        if (!new Settings(Map.of(), environment).trustedNetwork()) {
            obstacle = obstacle.or(() -> NcclSockets.whyBeyondLoopback(world, environment));
            if (obstacle.isEmpty() && NcclSockets.areUnconfined(world, environment)) {
                obstacle = Optional.of("it would listen beyond loopback; set NCCL_SOCKET_IFNAME=lo");
            }
        }
        if (obstacle.isEmpty()) {
            String hostName = environment.getOrDefault("NCCL_HOSTID", "host " + world.host(world.rank()));
            world.engine.movers.install(host -> NcclMover.wherePossible(host, hostName));
        }
        return obstacle;
    }

    /** Takes the ranks that this process has of one world. Only now is it known where the others are. */
    private static List<Session> sessions(List<World> ranks, Settings settings, Map<String, String> environment) {
        try {
            Communicator world = ranks.getFirst().engine().world();
            Optional<String> refusal =
                    settings.trustedNetwork() ? Optional.empty() : NcclSockets.whyBeyondLoopback(world, environment);
            if (refusal.isPresent()) {
                throw new Failure(world.who() + ": the backend \"nccl\" cannot start: " + refusal.get());
            }
            boolean mayListen = settings.trustedNetwork() || !NcclSockets.areUnconfined(world, environment);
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
