package io.rankwire.internal.engine;

import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Investigator;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.SpinLock;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.transport.Endpoint;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of a world, as a state machine that never blocks. {@link #advance} moves data and {@link #tick} runs
 * the timers; whoever holds the lock may call them. That is a thread that waits ({@link Wait}), the
 * {@link ProgressThread} when none does, or a simulator.
 */
public final class Engine {
    static final long TICK_NANOS = 50_000_000;
    private static final int TASKS_PER_ADVANCE = 4;

    final int rank;
    final Limits limits;
    final Terms terms;
    final LongSupplier clock;
    final Census census;
    final Peer[] peers;
    final int[] hosts;
    final int sockets;
    final PostedReceives posted = new PostedReceives();
    final Unmatched unmatched;
    final NoteBoard notes = new NoteBoard(this);
    final Groups groups;
    final Waits waits;
    final Callbacks callbacks = new Callbacks(this);
    final Undelivered undelivered = new Undelivered(this);
    final Spin spin = new Spin();
    final History history = new History();
    final Investigator investigator;
    final DeviceWork devices = new DeviceWork(this);

    private final SpinLock lock = new SpinLock();
    private final ArrayDeque<Task> tasks = new ArrayDeque<>();
    private final ArrayDeque<Collective> woken = new ArrayDeque<>();
    private final Consumer<String> log;
    private @Nullable List<String> warnings;
    private long lastTickNanos;

    @Nullable
    Closing closing;

    @Nullable
    Throwable abortCause;

    @Nullable
    ProgressThread background;

    /** Null unless operations are being recorded. */
    @Nullable
    Tracer tracer;

    /** Sets {@link #tracer} as recordings come and go. */
    @Nullable
    Tracer tracing;

    /** Whether this host has more ranks than cores. */
    boolean crowded;

    /** Whether work has been left that nothing from outside will prompt, so the background thread must not sleep. */
    boolean stirred;

    /** Sends since the last advance. Beyond the first few, a link that buffers is flushed later, in one write. */
    int burst;

    /** Whether a burst or an advance has left frames in a link to be flushed. Read without the lock too, as a hint. */
    boolean flushDue;

    boolean advancing;

    /** Whether this advance has touched memory whose arena was closed. */
    boolean metClosedArena;

    // The background thread reads these two without the lock, to keep out of the way of threads that wait.

    /** Counts their attempts to advance. */
    int callerPolls;

    /** Whether one is in the middle of an advance, which a long write to a socket can stretch to milliseconds. */
    boolean callerIsAdvancing;

    /**
     * Creates an engine that owns the links.
     *
     * @param links one for each rank, this one included
     * @param peerTerms what each rank asked for
     * @param log takes warnings, with no lock held
     */
    public Engine(
            int rank,
            Endpoint[] links,
            Terms[] peerTerms,
            Limits limits,
            Census census,
            LongSupplier clock,
            Consumer<String> log) {
        this.rank = rank;
        this.limits = limits;
        this.terms = Terms.of(limits, links.length);
        this.clock = clock;
        this.census = census;
        this.log = log;
        this.lastTickNanos = clock.getAsLong();
        this.peers = new Peer[links.length];
        this.hosts = new int[links.length];
        this.sockets = (int) Arrays.stream(links).filter(Endpoint::isBuffered).count();
        this.waits = new Waits(clock);
        this.unmatched = new Unmatched(this);
        this.groups = new Groups(this);
        this.investigator = new Investigator(new Introspection(this));
        for (int peer = 0; peer < links.length; peer++) {
            peers[peer] = new Peer(this, peer, links[peer], peerTerms[peer]);
        }
        placeOnHosts(hosts);
    }

    /** Says, before the first collective, which ranks share a host. They all do unless this is called. */
    public void placeOnHosts(int[] hostOfRank) {
        System.arraycopy(hostOfRank, 0, hosts, 0, hosts.length);
        long neighbours =
                Arrays.stream(hosts).filter(host -> host == hosts[rank]).count();
        crowded = neighbours > Runtime.getRuntime().availableProcessors();
        spin.plan(crowded, peers.length, sockets);
    }

    public Callbacks callbacks() {
        return callbacks;
    }

    public Communicator world() {
        return groups.world;
    }

    void lock() {
        lock.lock();
    }

    /** Takes the lock for a call of the program. */
    void enter() {
        lock.lock();
        census.countCurrentThread();
    }

    boolean tryLock() {
        return lock.tryLock();
    }

    /** Returns whether another thread is waiting for the lock. */
    boolean isWanted() {
        return lock.isContended();
    }

    void unlock() {
        if (warnings == null && !stirred) {
            lock.unlock();
        } else {
            unlockAndNotify();
        }
    }

    private void unlockAndNotify() {
        List<String> toLog = warnings;
        warnings = null;
        stirred = false;
        ProgressThread sleeper = background != null && background.claimWakeUp() ? background : null;
        lock.unlock();
        if (sleeper != null) {
            sleeper.wake();
        }
        if (toLog != null) {
            toLog.forEach(log);
        }
    }

    void warn(String message) {
        warnings = warnings == null ? new ArrayList<>() : warnings;
        warnings.add(message);
    }

    void schedule(Task task) {
        tasks.addLast(task);
        stirred = true;
    }

    /** Schedules a collective's next step, which should not wait for long copies. */
    void wake(Collective collective) {
        woken.addLast(collective);
        stirred = true;
    }

    /** Advances once for a thread that waits, unless another is at it. Returns whether anything moved. */
    boolean poll() {
        callerPolls++;
        if (!lock.tryLock()) {
            return false;
        }
        try {
            if (unmatched.hasOfferThatFits()) {
                unmatched.pullRipe(clock.getAsLong());
            }
            return advanceForCaller();
        } finally {
            unlock();
        }
    }

    boolean advanceForCaller() {
        callerIsAdvancing = true;
        boolean worked = advance();
        callerIsAdvancing = false;
        return worked;
    }

    /** Advances once for a thread that is passing by, so the background thread cannot rely on it. */
    void visit() {
        enter();
        try {
            advance();
        } finally {
            unlock();
        }
    }

    /** Does a bounded amount of work, and returns whether there was any. */
    boolean advance() {
        burst = 0;
        // Each peer that may hold frames flushes them in its turn.
        flushDue = false;
        metClosedArena = false;
        boolean wasInterrupted = Thread.currentThread().isInterrupted();
        boolean worked = false;
        advancing = true;
        try {
            for (Peer peer : peers) {
                worked |= !peer.isQuiet() && peer.advance();
            }
            if (hasTasks()) {
                worked |= stepTasks();
            }
            if (closing != null) {
                worked |= closing.advance();
            }
            if (flushDue) {
                flushAll();
            }
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
        advancing = false;
        if (metClosedArena) {
            forgetArenaInterrupt(wasInterrupted);
        }
        return worked;
    }

    private void flushAll() {
        flushDue = false;
        for (Peer peer : peers) {
            if (!peer.gone) {
                peer.outbox.flushNow();
            }
        }
    }

    /**
     * The JVM interrupts a thread that is touching an arena as it closes. Left set, the flag would fail an unrelated wait, or
     * keep the background thread from ever sleeping.
     */
    static void forgetArenaInterrupt(boolean wasInterrupted) {
        if (!wasInterrupted) {
            Thread.interrupted();
        }
    }

    /** Tasks finish in the order they came, except that a stalled one steps aside. */
    private boolean stepTasks() {
        if (!woken.isEmpty()) {
            woken.removeFirst().step();
            return true;
        }
        for (int turns = Math.min(tasks.size(), TASKS_PER_ADVANCE); turns > 0; turns--) {
            Task task = tasks.removeFirst();
            Task.Step step = task.step();
            if (step == Task.Step.STALLED) {
                tasks.addLast(task);
                continue;
            }
            if (step == Task.Step.WORKED) {
                tasks.addFirst(task);
            }
            return true;
        }
        return false;
    }

    /** Runs the timers that are due. */
    void tick(long nowNanos) {
        if (isStopped()) {
            return;
        }
        try {
            unmatched.pullRipe(nowNanos);
            long elapsedNanos = nowNanos - lastTickNanos;
            if (elapsedNanos >= TICK_NANOS) {
                lastTickNanos = nowNanos;
                for (Peer peer : peers) {
                    peer.checkHeartbeat(nowNanos, elapsedNanos);
                }
                groups.tick(nowNanos);
                investigator.tick(nowNanos);
                callbacks.tick(nowNanos);
                Allocator.trim();
                if (tracing != null) {
                    tracing.tick();
                }
            }
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
    }

    /** An engine in an unknown state could hang or deliver wrong data, so it stops. */
    void breakDown(Throwable cause) {
        warn("rank " + rank + ": the engine failed, so the world is aborted: " + cause);
        stop(cause);
    }

    boolean hasTasks() {
        return !woken.isEmpty() || !tasks.isEmpty();
    }

    /** An abort keeps its thread, so it can wait only for peers that have threads of their own. */
    boolean mayWaitForPeers(long endNanos) {
        return clock.getAsLong() - endNanos < 0 && (abortCause == null || background != null);
    }

    boolean isStopped() {
        return abortCause != null || (closing != null && closing.hasEnded());
    }

    /** Leaves the world at once, failing all that is pending. */
    public void abort(Throwable cause) {
        lock();
        try {
            stop(cause);
        } finally {
            unlock();
        }
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void stop(Throwable cause) {
        if (isStopped()) {
            return;
        }
        abortCause = cause;
        groups.closeAll("aborted: " + cause, this::aborted);
        posted.failAll(_ -> true, this::aborted);
        for (Peer peer : peers) {
            peer.drop("aborted: " + cause, "was left by this rank", this::aborted);
        }
        unmatched.discardAll(_ -> true);
        notes.discardAll(_ -> true);
        // What is left are local copies, farewells, and collectives that only have to notice their end.
        while (hasTasks()) {
            if (!stepTasks()) {
                Thread.yield();
            }
        }
        if (closing != null) {
            closing.succeed();
        }
        stirred = true;
    }

    private Failure aborted(Operation operation) {
        return new Failure(
                operation.subject() + " failed, because the world was aborted: " + abortCause,
                Objects.requireNonNull(abortCause));
    }

    /** Counts the current thread as one of the rank's own, although it has made no call yet. */
    public void adoptCurrentThread() {
        enter();
        census.adoptCurrentThread();
        unlock();
    }

    /** Returns whether a rank has announced its last message, or is gone. */
    public boolean hasLeft(int peer) {
        lock();
        try {
            return peers[peer].departure != null || closing != null || abortCause != null;
        } finally {
            unlock();
        }
    }

    /** Describes this rank, with all its peers, for somebody who looks in from outside. */
    public Snapshot inspect() {
        lock();
        try {
            return new Introspection(this).snapshot(false, true);
        } finally {
            unlock();
        }
    }
}
