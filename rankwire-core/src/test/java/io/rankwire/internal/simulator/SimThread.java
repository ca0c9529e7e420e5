package io.rankwire.internal.simulator;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.progress.SleepingWait;
import io.rankwire.internal.progress.Wait;
import java.util.ArrayList;
import java.util.List;

/** A thread of a simulated program. Where a real one would sleep in a {@link Wait}, it registers that wait and returns. */
final class SimThread {
    private static final long NEVER = Long.MAX_VALUE;

    /** The calls of which it waits for any. */
    List<Call> awaited = List.of();

    boolean deadlocked;
    boolean owedVerdict;
    /** When its sleep ends, or its wait is cut short. */
    long alarmNanos = NEVER;

    private final Simulation sim;
    private final SimRank rank;
    private final List<Step> steps;
    private final List<Call> requests = new ArrayList<>();
    private int next;
    private boolean awaitsRequestsAtEnd;
    private boolean done;
    private SleepingWait wait;
    private Call lastSend;

    SimThread(Simulation sim, SimRank rank, List<Step> steps) {
        this.sim = sim;
        this.rank = rank;
        this.steps = steps;
        this.awaitsRequestsAtEnd = sim.random.nextInt(4) > 0;
    }

    boolean isDone() {
        return done;
    }

    boolean isInUntimedWait() {
        return wait != null && wait.isUntimed() && wait.verdict() == null;
    }

    /** Does the next thing, and returns false if there is none yet. */
    boolean step() {
        if (wait != null) {
            return wake();
        }
        if (done || (alarmNanos != NEVER && sim.now < alarmNanos)) {
            return false;
        }
        alarmNanos = NEVER;
        requests.removeIf(call -> call.ended);
        if (next < steps.size()) {
            run(steps.get(next++));
        } else if (awaitsRequestsAtEnd && !requests.isEmpty()) {
            await(List.of(requests.removeLast()), true, 0);
        } else {
            done = true;
        }
        return true;
    }

    private void run(Step step) {
        if (rank.mailbox.hasClosed(step.group())) {
            return;
        }
        sim.event(() -> rank + " runs " + step);
        switch (step.kind()) {
            case SLEEP -> alarmNanos = sim.now + step.nanos();
            case AWAIT -> await(someRequest(), true, 0);
            case AWAIT_ANY -> await(List.copyOf(requests), true, 0);
            case AWAIT_TIMED -> await(someRequest(), false, step.nanos());
            case CANCEL -> someRequest().forEach(rank::cancel);
            case CLOSE_ARENAS -> closeArenas();
            case CLOSE_GROUP -> rank.closeGroup(step.group());
            case CLOSE -> rank.close();
            case ABORT -> rank.abort();
            case TRY_PROBE -> rank.tryProbe(step);
            default -> post(step);
        }
    }

    private void closeArenas() {
        for (Call call : requests) {
            boolean alone = !call.lentTensor && call.step.kind() != Step.Kind.RECEIVE_OVER_SEND;
            if (call.tensor != null && alone && !call.step.isCollective()) {
                call.tensor.closeArena();
            }
        }
    }

    private List<Call> someRequest() {
        return requests.isEmpty() ? List.of() : List.of(requests.get(sim.random.nextInt(requests.size())));
    }

    private void post(Step step) {
        Call call = new Call(rank.rank, step);
        if (step.kind() == Step.Kind.RECEIVE_OVER_SEND
                && lastSend != null
                && !lastSend.ended
                && !lastSend.lentTensor
                && !lastSend.tensor.hasVanished()
                && lastSend.step.layout().equals(step.layout())) {
            sim.saw("receive into a tensor being sent");
            lastSend.lentTensor = true;
            call.tensor = lastSend.tensor;
        }
        rank.post(call);
        lastSend = step.kind() == Step.Kind.SEND ? call : lastSend;
        if (step.blocking()) {
            await(List.of(call), true, step.nanos());
        } else {
            requests.add(call);
        }
    }

    private void await(List<Call> calls, boolean untimed, long nanos) {
        Operation[] operations = new Operation[calls.size()];
        for (int i = 0; i < operations.length; i++) {
            operations[i] = calls.get(i).operation;
            if (operations[i].hasEnded()) {
                return;
            }
        }
        if (operations.length > 0) {
            sim.event(() -> rank + " waits for " + calls);
            awaited = calls;
            deadlocked = false;
            owedVerdict = false;
            alarmNanos = nanos == 0 ? NEVER : sim.now + nanos;
            wait = new SleepingWait(List.of(operations), untimed);
        }
    }

    private boolean wake() {
        String verdict = wait.verdict();
        boolean over = wait.isOver();
        if (verdict == null && !over && sim.now < alarmNanos) {
            return false;
        }
        sim.event(() -> rank + " wakes" + (verdict == null ? "" : " with the verdict\n" + verdict));
        if (verdict != null) {
            sim.deadlocks.onVerdict(rank, this, verdict);
        } else if (over && owedVerdict) {
            sim.deadlocks.onSpared(rank);
        }
        Call call = awaited.getFirst();
        rank.freeNanos = sim.now;
        wait.wake();
        wait = null;
        awaited = List.of();
        deadlocked = false;
        alarmNanos = NEVER;
        if (!over && call.step.blocking()) {
            sim.disturbed |= verdict == null;
            Failure cause = verdict == null ? new Failure.Interrupted("interrupted") : new Failure.Deadlock(verdict);
            rank.withdraw(call, cause);
            await(List.of(call), false, 0);
        }
        // Most programs do not catch the exception.
        if (verdict != null && sim.random.nextInt(3) > 0) {
            next = steps.size();
            awaitsRequestsAtEnd = false;
        }
        return true;
    }
}
