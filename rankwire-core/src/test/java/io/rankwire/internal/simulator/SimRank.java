package io.rankwire.internal.simulator;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.PointToPoint;
import io.rankwire.internal.p2p.Probe;
import io.rankwire.internal.p2p.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A simulated process: a real engine and its model side by side. It makes each call on both. */
final class SimRank {

    final int rank;
    final Mailbox mailbox;
    final TappedEndpoint[] links;
    final List<SimThread> threads = new ArrayList<>();
    final List<Call> pending = new ArrayList<>();
    Driver engine;
    boolean aborted;
    boolean killed;
    /** Whether it has done, or suffered, something that lets its peers give it up. */
    boolean faulty;

    long stoppedUntilNanos;
    /** When it was last seen outside a plain deadlock. */
    long freeNanos;

    private final Simulation sim;
    private final Communicator[] groups;

    SimRank(Simulation sim, int rank) {
        this.sim = sim;
        this.rank = rank;
        this.mailbox = new Mailbox(sim.script, rank);
        this.links = new TappedEndpoint[sim.script.ranks()];
        this.groups = new Communicator[sim.script.groups().size()];
        sim.script.programs().get(rank).forEach(steps -> threads.add(new SimThread(sim, this, steps)));
    }

    void start(Limits limits) {
        engine = new Driver(
                rank, limits, () -> sim.now, links, new int[links.length], this::isAnyThreadRunning, _ -> {});
        groups[0] = engine.world();
    }

    private boolean isAnyThreadRunning() {
        for (SimThread thread : threads) {
            if (!thread.isDone() && !thread.isInUntimedWait()) {
                return true;
            }
        }
        return false;
    }

    private boolean areThreadsDone() {
        return threads.getFirst().isDone() && threads.getLast().isDone();
    }

    boolean isOpen() {
        return !killed && !mailbox.hasClosed(0);
    }

    boolean isStuck() {
        return isOpen() && !isAnyThreadRunning() && !areThreadsDone();
    }

    boolean isStopped() {
        return killed || sim.now < stoppedUntilNanos;
    }

    boolean isFinished() {
        return killed || (areThreadsDone() && engine.isStopped());
    }

    boolean stepThread(SimThread thread) {
        boolean worked = thread.step();
        if (worked && isOpen() && areThreadsDone()) {
            close();
        }
        return worked;
    }

    boolean drive(boolean withTimers) {
        if (engine.isStopped()) {
            return false;
        }
        boolean worked = withTimers ? engine.tickAndAdvance() : engine.advance();
        judgeEnded();
        return worked;
    }

    private void judgeEnded() {
        if (engine.abortCause() != null && !aborted) {
            throw new AssertionError(this + "'s engine broke down", engine.abortCause());
        }
        for (int i = 0; i < pending.size(); i++) {
            Call call = pending.get(i);
            if (call.operation.hasEnded()) {
                pending.remove(i--);
                call.ended = true;
                sim.event(() -> call + (call.hasFailed() ? " fails: " + call.operation.error() : " succeeds"));
                if (call.step.isCollective()) {
                    sim.collectives[call.step.group()].onEnded(call);
                } else if (call.step.kind() == Step.Kind.SEND) {
                    sim.messages.onSendEnded(call);
                } else {
                    sim.messages.onReceiveEnded(call);
                }
            }
        }
        require(pending.isEmpty() || !engine.isStopped(), "has stopped and left calls pending");
    }

    /** Groups are made at their first use, so messages and deaths may come before that. */
    private Communicator group(int index) {
        if (groups[index] == null) {
            int[] members = sim.script.groups().get(index).stream()
                    .mapToInt(Integer::intValue)
                    .toArray();
            groups[index] = engine.world().subgroup(members).orElseThrow();
            mailbox.open(index);
        }
        return groups[index];
    }

    int groupOf(long context) {
        int index = 0;
        while (groups[index] == null || groups[index].id() != context) {
            index++;
        }
        return index;
    }

    void post(Call call) {
        Step step = call.step;
        Communicator group = group(step.group());
        boolean hasTensor = !step.isProbe() && step.kind() != Step.Kind.RECEIVE_NEW && step.kind() != Step.Kind.BARRIER;
        if (hasTensor) {
            call.tensor = call.tensor == null ? sim.allocate(step.layout()) : call.tensor;
            call.window = call.tensor.window;
        }
        if (step.isCollective()) {
            call.operation = sim.collectives[step.group()].begin(call, group);
        } else if (step.kind() == Step.Kind.SEND) {
            call.operation = send(call, new PointToPoint(group));
        } else {
            mailbox.post(call);
            call.operation = receive(call, group);
        }
        pending.add(call);
        judgeEnded();
    }

    private Operation send(Call call, PointToPoint calls) {
        Step step = call.step;
        int dst = sim.rankIn(step.group(), step.peer());
        call.doomed = mailbox.knowsLeft(step.group(), step.peer());
        sim.ranks[step.peer()].mailbox.coming.add(call);
        Operation send = calls.startSend(call.tensor.region, dst, step.tag(), step.blocking());
        // It may have advanced the engine first, and what ended then knew nothing of this message.
        judgeEnded();
        return send;
    }

    private Operation receive(Call call, Communicator group) {
        Step step = call.step;
        int src = sim.rankIn(step.group(), step.peer());
        return switch (step.kind()) {
            case RECEIVE_NEW -> new PointToPoint(group).receiveNew(src, step.tag(), step.blocking());
            case PROBE -> posted(new Probe(group, true, src, step.tag()));
            default -> new PointToPoint(group).startReceive(call.tensor.region, src, step.tag(), step.blocking());
        };
    }

    private static Operation posted(Operation operation) {
        operation.post();
        return operation;
    }

    void tryProbe(Step step) {
        Call call = new Call(rank, step);
        Optional<Result> found = Optional.empty();
        boolean lost = false;
        try {
            found = new PointToPoint(group(step.group())).tryProbe(sim.rankIn(step.group(), step.peer()), step.tag());
        } catch (Failure.PeerLost e) {
            lost = true;
        }
        judgeEnded();
        mailbox.post(call);
        mailbox.withdraw(call);
        call.require(found.isPresent() == (call.match != null), "disagrees on whether there is a message");
        call.require(lost ? call.doomed || mailbox.isHopeless(call) : !call.doomed, "disagrees on a peer's loss");
        found.ifPresent(status -> call.require(
                status.source() == sim.rankIn(step.group(), call.match.rank) && status.tag() == call.match.step.tag(),
                "found another message"));
    }

    void cancel(Call call) {
        call.cancelled = mailbox.withdraw(call);
        call.require(call.operation.cancel() == call.cancelled, "must be cancellable exactly while unmatched");
        judgeEnded();
    }

    /** Does what a blocking call does when its wait throws. */
    void withdraw(Call call, Failure cause) {
        if (call.step.isCollective()) {
            sim.collectives[call.step.group()].onWithdrawn(call);
        }
        boolean endsAtOnce = call.step.kind() == Step.Kind.SEND || mailbox.withdraw(call);
        call.withdrawal = endsAtOnce || call.step.isCollective() ? cause : null;
        engine.withdraw(call.operation, cause);
        call.require(!endsAtOnce || call.operation.hasEnded(), "was not withdrawn");
        judgeEnded();
    }

    void closeGroup(int index) {
        Communicator group = group(index);
        sim.collectives[index].onClosed(rank);
        mailbox.close(index);
        group.closeSubgroup();
        judgeEnded();
    }

    void close() {
        sim.event(() -> this + " closes");
        for (CollectiveJudge judge : sim.collectives) {
            judge.onClosed(rank);
        }
        mailbox.close(0);
        engine.beginClosing();
        judgeEnded();
    }

    void abort() {
        aborted = true;
        faulty = true;
        sim.disturbed = true;
        mailbox.close(0);
        engine.abort(new IllegalStateException("the program gave up"));
        judgeEnded();
    }

    boolean sawDie(int peer, int group) {
        return mailbox.knowsDead(peer) && !sim.ranks[peer].mailbox.hasClosed(group);
    }

    void onLinkClosed(int peer) {
        if (aborted) {
            return;
        }
        sim.event(() -> this + " closes its link to rank " + peer);
        if (isOpen() && !sim.mayLose(rank, peer)) {
            require(!sim.ranks[peer].isOpen(), "dropped a peer that is well: " + engine.departureOf(peer));
            for (Call send : mailbox.coming) {
                send.require(send.rank != peer || send.hasFailed(), "was lost in an orderly close");
            }
        }
        // A shared copy may be whole before the answer that says so has found room in the link.
        mailbox.onLinkClosed(peer, send -> engine.holds(peer, send.number));
    }

    void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new AssertionError(this + " " + otherwise);
        }
    }

    @Override
    public String toString() {
        return "rank " + rank;
    }
}
