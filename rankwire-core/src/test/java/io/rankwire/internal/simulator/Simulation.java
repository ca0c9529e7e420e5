package io.rankwire.internal.simulator;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.p2p.Receive;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.simulator.Script.Fault;
import io.rankwire.internal.transport.Cable;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs one seed's {@link Script} on real engines, on one thread. The seed also decides who runs next. The clock creeps
 * while anything moves, and jumps to the next alarm or tick when nothing does.
 */
final class Simulation {
    private static final long MILLI = 1_000_000;
    private static final long HEARTBEAT_TIMEOUT_NANOS = 8_000 * MILLI;
    private static final long MAX_DELAY_NANOS = 1_200 * MILLI;
    private static final long MESSAGES_SETTLE_NANOS = 110 * MILLI;
    private static final long COLLECTIVES_SETTLE_NANOS = 1_000 * MILLI;
    private static final long HANG_NANOS = 20_000 * MILLI;
    private static final int MAX_ROUNDS = 200_000;

    final SplittableRandom random;

    final Script script;
    final SimRank[] ranks;
    final MessageJudge messages = new MessageJudge(this);
    final DeadlockJudge deadlocks = new DeadlockJudge(this);
    final CollectiveJudge[] collectives;
    long now;
    /** Whether anything has happened in this round. */
    boolean moved;
    /** Whether anything but a verdict may have ended a deadlock. */
    boolean disturbed;
    /** How many times a rank or a link has been held up. */
    int delays;

    private final Set<String> seen;
    private final List<String> trace;
    private final List<Fault> faults;
    private final List<Cable> cables = new ArrayList<>();
    private final List<SimTensor> tensors = new ArrayList<>();
    private final int[] speeds;
    private int events;
    private int lagsLeft;
    private long lastEventNanos;
    private long lagEndNanos;
    private long delayEndNanos;
    private SimRank frozen;
    /** Whether this round gives everybody a turn, which proves that nothing is left to do if nothing happens. */
    private boolean thorough;

    /**
     * Sets a seed up.
     *
     * @param seen collects the kinds of situation that come up
     * @param trace collects the events, or is null
     */
    Simulation(long seed, Function<SplittableRandom, Script> writer, Set<String> seen, List<String> trace) {
        this.random = new SplittableRandom(seed);

        this.seen = seen;
        this.trace = trace;
        this.script = writer.apply(random);
        this.faults = new ArrayList<>(script.faults());
        this.lagsLeft = script.lags();
        this.ranks = new SimRank[script.ranks()];
        this.collectives = new CollectiveJudge[script.groups().size()];
        this.speeds = new int[ranks.length];
        Arrays.setAll(ranks, rank -> new SimRank(this, rank));
        Arrays.setAll(collectives, group -> new CollectiveJudge(this, group));
        Arrays.setAll(speeds, _ -> 20 + random.nextInt(80));
        for (int a = 0; a < ranks.length; a++) {
            for (int b = 0; b <= a; b++) {
                Cable cable = cable(a == b);
                cables.add(cable);
                ranks[a].links[b] = new TappedEndpoint(this, ranks[a], b, cable.near());
                ranks[b].links[a] = new TappedEndpoint(this, ranks[b], a, cable.far());
            }
        }
        Limits limits = new Limits(Long.MAX_VALUE, HEARTBEAT_TIMEOUT_NANOS, script.budgetBytes(), true);
        for (SimRank rank : ranks) {
            rank.start(limits);
        }
        note(() -> "budget " + script.budgetBytes() + ", groups " + script.groups());
    }

    private Cable cable(boolean toSelf) {
        MemorySegment heap = SharedHeap.instance() == null || random.nextInt(4) == 0
                ? null
                : SharedHeap.instance().memory();
        int ringBytes = 2048 << random.nextInt(3);
        if (toSelf) {
            return Cable.loop(ringBytes, heap);
        }
        return random.nextInt(5) < 3
                ? Cable.rings(ringBytes, heap)
                : Cable.socket(ringBytes / 2, 500 + random.nextInt(4000), random, () -> moved = true);
    }

    /** Throws an {@link AssertionError} as soon as an engine and the model disagree. */
    void run() {
        for (int round = 0; !isFinished(); round++) {
            moved = false;
            runRound();
            if (moved) {
                now += random.nextInt(200) == 0 ? ProgressEngine.TICK_NANOS : random.nextInt(30_000);
            } else if (thorough) {
                checkStandstill();
                jump();
            }
            thorough = !moved;
            if (round > MAX_ROUNDS || now - lastEventNanos > HANG_NANOS) {
                throw new AssertionError("the ranks never finish");
            }
        }
        for (SimTensor tensor : tensors) {
            if (!tensor.isIntact()) {
                throw new AssertionError("a tensor was written after its operation had ended, or out of bounds");
            }
        }
        for (SimRank rank : ranks) {
            rank.aborted = true;
            rank.engine.abort(new IllegalStateException("the simulation is over"));
        }
        tensors.forEach(SimTensor::free);
        cables.forEach(Cable::close);
    }

    private boolean isFinished() {
        for (SimRank rank : ranks) {
            if (!rank.isFinished()) {
                return false;
            }
        }
        return true;
    }

    private void runRound() {
        int first = random.nextInt(ranks.length);
        for (int i = 0; i < ranks.length; i++) {
            SimRank rank = ranks[(first + i) % ranks.length];
            if (rank.isStopped()) {
                continue;
            }
            int before = events;
            for (SimThread thread : rank.threads) {
                while (takesTurn(rank) && rank.stepThread(thread)) {
                    moved = true;
                    if (random.nextInt(3) == 0) {
                        break;
                    }
                }
            }
            if (moved && rank.isStuck()) {
                deadlocks.markDeadlocked();
            }
            if (takesTurn(rank) && rank.drive(thorough || random.nextBoolean())) {
                moved = true;
            }
            if (events != before) {
                deadlocks.markDeadlocked();
                strike();
            }
        }
    }

    private boolean takesTurn(SimRank rank) {
        return thorough || random.nextInt(100) < speeds[rank.rank];
    }

    private void strike() {
        for (int i = faults.size() - 1; i >= 0; i--) {
            SimRank victim = ranks[faults.get(i).rank()];
            if (faults.get(i).events() <= events && !victim.isStopped() && !victim.engine.isStopped()) {
                strike(faults.remove(i).kind(), victim);
            }
        }
    }

    private void strike(Fault.Kind kind, SimRank victim) {
        event(() -> victim + " is struck by " + kind);
        saw(kind.name());
        victim.faulty |= kind != Fault.Kind.PAUSE;
        disturbed |= victim.faulty;
        switch (kind) {
            case KILL -> kill(victim);
            case PAUSE -> victim.stoppedUntilNanos = delay(random.nextLong(MAX_DELAY_NANOS));
            case FREEZE -> {
                victim.stoppedUntilNanos = delay(HEARTBEAT_TIMEOUT_NANOS + 500 * MILLI);
                frozen = victim;
            }
        }
    }

    private void kill(SimRank victim) {
        victim.killed = true;
        for (Call call : victim.pending) {
            if (call.tensor != null) {
                call.tensor.window = SimTensor.UNKNOWN;
            }
        }
        for (SimRank other : ranks) {
            int high = Math.max(victim.rank, other.rank);
            cables.get(high * (high + 1) / 2 + Math.min(victim.rank, other.rank))
                    .cut();
        }
    }

    private long delay(long nanos) {
        delays++;
        delayEndNanos = Math.max(delayEndNanos, now + nanos);
        return now + nanos;
    }

    /** Returns until when the frame that has just been written is held back. Mostly that is not at all. */
    long lagUntil() {
        if (lagsLeft == 0 || random.nextInt(12) > 0) {
            return 0;
        }
        lagsLeft--;
        long end = delay(MAX_DELAY_NANOS / 2 + random.nextLong(MAX_DELAY_NANOS / 2));
        lagEndNanos = Math.max(lagEndNanos, end);
        return end;
    }

    boolean isLagging() {
        return now < lagEndNanos;
    }

    boolean skipsPoll() {
        return !thorough && random.nextInt(4) == 0;
    }

    private void checkStandstill() {
        deadlocks.checkOverdue();
        if (frozen != null && delays == 1 && now >= delayEndNanos - 300 * MILLI && frozen.isStopped()) {
            requireGivenUp(frozen);
        }
        long stillNanos = now - Math.max(lastEventNanos, delayEndNanos);
        if (stillNanos < MESSAGES_SETTLE_NANOS) {
            return;
        }
        for (SimRank rank : ranks) {
            if (rank.killed) {
                requireGivenUp(rank);
                continue;
            }
            for (Call call : rank.pending) {
                if (!call.step.isCollective()) {
                    messages.checkPending(call);
                } else if (stillNanos >= COLLECTIVES_SETTLE_NANOS) {
                    collectives[call.step.group()].checkPending(call);
                }
            }
            if (rank.isOpen()) {
                messages.checkBudget(rank);
            } else {
                rank.require(rank.engine.isStopped() || !rank.pending.isEmpty() || hasOpenRank(), "never ends closing");
            }
        }
    }

    private boolean hasOpenRank() {
        return Arrays.stream(ranks).anyMatch(SimRank::isOpen);
    }

    private void requireGivenUp(SimRank victim) {
        for (SimRank rank : ranks) {
            rank.require(rank.isStopped() || rank.links[victim.rank].closed, "has not noticed the loss of a peer");
        }
    }

    private void jump() {
        // An offer is fetched after a fraction of a millisecond, and that must not always take a whole tick.
        long next = now + (now - lastEventNanos < 100_000 ? 150_000 : ProgressEngine.TICK_NANOS);
        for (SimRank rank : ranks) {
            for (SimThread thread : rank.threads) {
                next = thread.alarmNanos > now ? Math.min(next, thread.alarmNanos) : next;
            }
        }
        now = next;
    }

    /** Notes something that the program can notice, which heartbeats and diagnosis are not. */
    void event(Supplier<String> description) {
        events++;
        moved = true;
        lastEventNanos = now;
        note(description);
    }

    private void note(Supplier<String> description) {
        if (trace != null) {
            trace.add(String.format("%10.3f ms  %s", now / 1e6, description.get()));
        }
    }

    void saw(String situation) {
        seen.add(situation);
    }

    SimTensor allocate(Layout layout) {
        tensors.add(new SimTensor(layout, random));
        return tensors.getLast();
    }

    int rankIn(int group, int worldRank) {
        return worldRank == Receive.ANY ? worldRank : script.groups().get(group).indexOf(worldRank);
    }

    /** Returns whether what passes between two ranks may be lost. */
    boolean mayLose(int a, int b) {
        return a != b && (ranks[a].faulty || ranks[b].faulty);
    }
}
