package io.rankwire.cuda;

import io.rankwire.cuda.nccl.NcclMover;
import io.rankwire.internal.backend.Backend;
import io.rankwire.internal.backend.Session;
import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.runtime.World;
import java.util.List;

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
            throw Bootstrap.excuse(settings, e);
        }
        return sessions(List.of(World.join(settings)), settings).getFirst();
    }

    @Override
    public List<Session> local(int ranks, Settings settings) {
        checkLibraries();
        return sessions(World.local(ranks, settings), settings);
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

    /** NCCL lets this variable override a communicator's configuration. */
    private static void refuseBlocking() {
        String value = System.getenv("NCCL_COMM_BLOCKING");
        if (value != null && !value.isBlank() && !value.strip().equals("0")) {
            throw new Failure(
                    "NCCL_COMM_BLOCKING is \"" + value
                            + "\", but a communicator that blocks cannot be aborted when a rank is lost; unset it, or set it to 0");
        }
    }

    /** Takes the ranks that this process has of one world. Only now is it known where the others are. */
    private static List<Session> sessions(List<World> ranks, Settings settings) {
        try {
            boolean mayListen = settings.trustedNetwork()
                    || NcclSockets.stayOnLoopback(ranks.getFirst().engine().world(), System.getenv());
            ranks.forEach(rank ->
                    rank.engine().messages.movers.install(mayListen ? NcclMover::new : NcclMover::withoutSockets));
            return ranks.stream().map(Session::new).toList();
        } catch (Failure e) {
            ranks.forEach(rank -> rank.abort(e));
            throw e;
        }
    }
}
