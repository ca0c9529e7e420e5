package io.rankwire.cuda.nccl;

import io.rankwire.cuda.ipc.IpcMover;
import io.rankwire.cuda.memory.Allocation;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.os.Host;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Moves by NCCL. Each pair and each group has a communicator of its own, so a lost rank takes down only those that it was
 * in. They are all on the first GPU that the rank uses; tensors on another are staged.
 */
public final class NcclMover implements Mover {
    private final Host host;
    private final boolean mayListen;

    /** Set if NCCL is only preferred. It is equal for ranks that NCCL takes to be on one host. */
    private final @Nullable String hostName;

    private final Agenda agenda;

    /** For messages to oneself, and with peers that have declined NCCL. */
    private final IpcMover ipc;

    private final BitSet declined = new BitSet();
    private @Nullable Runner runner;
    private boolean warned;

    /** Creates the mover of the {@code nccl} backend. */
    public NcclMover(Host host) {
        this(host, true, null);
    }

    /** Returns a mover for ranks where NCCL may not open its sockets. What NCCL would have moved is staged. */
    public static NcclMover withoutSockets(Host host) {
        return new NcclMover(host, false, null);
    }

    /** Returns a mover that does as the default backend with ranks that have no NCCL, or that share a GPU. */
    public static NcclMover wherePossible(Host host, String hostName) {
        return new NcclMover(host, true, hostName);
    }

    private NcclMover(Host host, boolean mayListen, @Nullable String hostName) {
        this.host = host;
        this.mayListen = mayListen;
        this.hostName = hostName;
        this.agenda = new Agenda(host);
        this.ipc = new IpcMover(host);
        declined.set(host.rank());
    }

    @Override
    public @Nullable Move send(int peer, Place source, long bytes, ByteBuffer proposal) {
        if (!proposal.hasRemaining() || Job.gpuOf(proposal) == gpuOf(source)) {
            return ipc.send(peer, source, bytes, proposal);
        }
        return message(Job.Kind.SEND, peer, source, Calls.send(source.address(), bytes, placeInPair(peer)));
    }

    @Override
    public @Nullable Move receive(int peer, Place target, long bytes) {
        return declined.get(peer)
                ? ipc.receive(peer, target, bytes)
                : message(Job.Kind.RECEIVE, peer, target, Calls.receive(target.address(), bytes, placeInPair(peer)));
    }

    /** Names a GPU as NCCL does, by its host and its bus. The backend leaves it to NCCL to refuse a shared one, and names the rank. */
    private long gpuOf(Place place) {
        return hostName == null ? host.rank() : Team.idOf(hostName + " " + ((Allocation) place.memory()).gpu().busId);
    }

    private int placeInPair(int peer) {
        return peer < host.rank() ? 0 : 1;
    }

    private @Nullable Move message(Job.Kind kind, int peer, Place place, Job.Calls calls) {
        Team pair = agenda.team(List.of(Math.min(peer, host.rank()), Math.max(peer, host.rank())));
        return pair.refusal != null || !serves(place) ? null : propose(kind, pair, place, calls);
    }

    @Override
    public @Nullable Move collective(Plan plan) {
        Job.Calls calls = Calls.of(plan);
        if (calls == null || !serves(plan.input()) || !serves(plan.output())) {
            return null;
        }
        Team team = agenda.team(plan.members());
        if (hostName != null && team.refusal != null) {
            warnOnce("the CPU reduces tensors from now on, since NCCL cannot start: " + team.refusal);
            return null;
        }
        return propose(Job.Kind.COLLECTIVE, team, plan.input(), calls);
    }

    private Move propose(Job.Kind kind, Team team, Place place, Job.Calls calls) {
        return agenda.propose(new Job(agenda, kind, team, (Allocation) place.memory(), gpuOf(place), calls));
    }

    private boolean serves(Place place) {
        if (!mayListen) {
            warnOnce("tensors are staged, which is slower, and NCCL is not used, because it"
                    + " would listen beyond loopback. Set NCCL_SOCKET_IFNAME=lo, or RANKWIRE_TRUSTED_NETWORK=true if"
                    + " you trust everybody on the network");
            return false;
        }
        Allocation memory = (Allocation) place.memory();
        runner = runner != null ? runner : new Runner(host, agenda, memory.gpu());
        if (!runner.gpu.equals(memory.gpu())) {
            warnOnce("tensors on " + memory.gpu() + " pass through the host, which is slower, because this rank's NCCL"
                    + " communicators are on " + runner.gpu
                    + ", the first GPU that it used; keep to one GPU for each rank");
            return false;
        }
        return memory.isUsable();
    }

    private void warnOnce(String message) {
        if (!warned) {
            warned = true;
            host.warn(message);
        }
    }

    @Override
    public void onMemo(int peer, ByteBuffer memo) {
        switch (memo.get(memo.position())) {
            case IpcMover.UNMAPPED -> ipc.onMemo(peer, memo);
            case IpcMover.DECLINED -> declined.set(peer);
            default -> agenda.onMemo(memo);
        }
    }

    @Override
    public void onGone(int peer) {
        ipc.onGone(peer);
        agenda.onGone(peer);
    }

    @Override
    public boolean close() {
        boolean stopped = runner == null || runner.close();
        return ipc.close() && stopped;
    }
}
