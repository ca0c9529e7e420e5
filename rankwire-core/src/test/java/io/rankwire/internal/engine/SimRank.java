package io.rankwire.internal.engine;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A simulated process: a real engine and its model side by side. It makes each call on both. */
final class SimRank {
    private static final List<Thread> A_RUNNING_THREAD = List.of(new Thread(() -> {}, "running"));

    final int rank;
    final Mailbox mailbox;
    final TappedLink[] links;
    final List<SimThread> threads = new ArrayList<>();
    final List<Call> pending = new ArrayList<>();
    Engine engine;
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
        this.links = new TappedLink[sim.script.ranks()];
        this.groups = new Communicator[sim.script.groups().size()];
        sim.script.programs().get(rank).forEach(steps -> threads.add(new SimThread(sim, this, steps)));
    }

    void start(Limits limits) {
        Terms[] terms = new Terms[links.length];
        Arrays.fill(terms, Terms.of(limits, links.length));
        Census census = new Census(false) {
            @Override
            protected List<Thread> others(Set<Thread> waiting) {
                return isAnyThreadRunning() ? A_RUNNING_THREAD : List.of();
            }
        };
        engine = new Engine(rank, links, terms, limits, census, () -> sim.now, _ -> {});
        engine.crowded = sim.crowded;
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
        engine.lock();
        if (withTimers) {
            engine.tick(sim.now);
        }
        boolean worked = engine.advance();
        engine.unlock();
        judgeEnded();
        return worked;
    }

    private void judgeEnded() {
        if (engine.abortCause != null && !aborted) {
            throw new AssertionError(this + "'s engine broke down", engine.abortCause);
        }
        for (int i = 0; i < pending.size(); i++) {
            Call call = pending.get(i);
            if (call.operation.hasEnded()) {
                pending.remove(i--);
                call.ended = true;
                sim.event(() -> call + (call.hasFailed() ? " fails: " + call.operation.error : " succeeds"));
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
        while (groups[index] == null || groups[index].context.id != context) {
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
        if (step.blocking()) {
            return posted(calls.prepareSend(call.tensor.region, dst, step.tag(), true));
        }
        Operation send = calls.isend(call.tensor.region, dst, step.tag());
        // It may have advanced the engine first, and what ended then knew nothing of this message.
        judgeEnded();
        return send;
    }

    private Operation receive(Call call, Communicator group) {
        Step step = call.step;
        int src = sim.rankIn(step.group(), step.peer());
        return switch (step.kind()) {
            case RECEIVE_NEW -> new PointToPoint(group).receiveNew(src, step.tag(), step.blocking());
            case PROBE ->
                posted(new Receive(
                        group, true, Receive.Mode.PROBE, group.context.id, step.peer(), step.tag(), Span.NONE));
            default ->
                posted(new PointToPoint(group).prepareReceive(call.tensor.region, src, step.tag(), step.blocking()));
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
        engine.lock();
        call.operation.withdraw(cause);
        engine.unlock();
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
        Closing.begin(engine, "closed its world");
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
            require(!sim.ranks[peer].isOpen(), "dropped a peer that is well: " + engine.peers[peer].departure);
            for (Call send : mailbox.coming) {
                send.require(send.rank != peer || send.hasFailed(), "was lost in an orderly close");
            }
        }
        // A shared copy may be whole before the answer that says so has found room in the link.
        mailbox.onLinkClosed(
                peer,
                send -> engine.unmatched.oldest(Integer.MAX_VALUE).stream()
                        .anyMatch(
                                held -> held.envelope.peer().rank == peer && held.envelope.sequence() == send.number));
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
