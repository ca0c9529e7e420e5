package io.rankwire.internal.engine;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import io.rankwire.internal.memory.storage.Claim;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Something that an engine does for the program, from its posting to its end. It is the program's request too. */
public abstract class Operation implements Claim.Owner {
    final Communicator group;
    final Engine engine;

    /** Whether the call that made it waits for it. */
    final boolean blocking;

    @Nullable
    Claim claim;

    /** The collective that this is a step of. */
    @Nullable
    Collective parent;

    @Nullable
    Failure error;

    private @Nullable List<Runnable> watchers;
    private Tracer.@Nullable Trace trace;

    /** Stored last, after a release fence that pairs with {@link #hasEnded}, so reading the outcome needs no lock. */
    private boolean ended;

    Operation(Communicator group, boolean blocking) {
        this.group = group;
        this.engine = group.engine;
        this.blocking = blocking;
    }

    /** Starts the operation, under the lock. */
    abstract void start();

    /** Starts an operation that the program asked for, as opposed to a step of one. */
    final void startTraced() {
        if (engine.tracer != null) {
            trace = engine.tracer.begin(this);
        }
        start();
    }

    /** Ends it with the error if it has not gone too far for that, under the lock. */
    abstract void withdraw(Failure cause);

    /** Adds the ranks that must act before it can go on. Returns false if it goes on by itself. */
    abstract boolean addBlockers(BitSet worldRanks);

    abstract Result status();

    /** Names the rank and the call, to start an error. */
    public final String subject() {
        return group.who() + ": " + (parent != null ? parent : this).describe();
    }

    final boolean hasEnded() {
        boolean seen = ended;
        VarHandle.acquireFence();
        return seen;
    }

    /** Publishes the outcome. The tensor must have been released. */
    final void end(@Nullable Failure failure) {
        error = failure;
        if (trace != null) {
            trace.end();
        }
        VarHandle.releaseFence();
        ended = true;
        if (parent != null) {
            parent.rounds.onEnded(this);
        }
        if (watchers != null) {
            watchers.forEach(Runnable::run);
            watchers = null;
        }
    }

    final void watch(Runnable watcher) {
        if (ended) {
            watcher.run();
        } else {
            watchers = watchers == null ? new ArrayList<>(2) : watchers;
            watchers.add(watcher);
        }
    }

    final void unwatch(Runnable watcher) {
        if (watchers != null) {
            watchers.remove(watcher);
        }
    }

    final Failure memoryVanished(Throwable cause) {
        engine.metClosedArena = true;
        return new Failure(
                subject() + " failed, because the memory that the tensor wraps was closed or unmapped; keep it open "
                        + "until the request has ended",
                cause);
    }

    final Failure deviceFailed(DeviceFault cause) {
        return new Failure(subject() + " failed, because " + cause.getMessage(), cause);
    }

    /** Copies its input for {@link #detach}, once the program's stream has written that. Call it with no lock held. */
    final Block copyInput(Block source, long mark, long offset, long bytes) {
        long timeoutNanos = engine.limits.timeoutNanos();
        if (source.isOnDevice() && !DeviceBlocks.awaitReady(source, mark, timeoutNanos)) {
            throw new Failure.Timeout(subject() + " has waited " + Words.duration(timeoutNanos)
                    + " for the stream given to orderAfter, so its tensor cannot be overwritten yet; let that stream "
                    + "run, or receive into another tensor");
        }
        return Allocator.copyOf(source, offset, bytes);
    }

    /** Posts an operation whose tensor has been claimed. */
    public final void post() {
        engine.enter();
        try {
            if (group.closed) {
                abandonUnposted();
                throw group.closedError();
            }
            startTraced();
        } finally {
            engine.unlock();
        }
    }

    /** Ends an operation that will not be posted, for the sake of any thread that waits for its tensor. */
    void abandonUnposted() {
        discard();
        end(null);
    }

    /** Releases the tensor and leaves no trace in it. */
    final void discard() {
        if (claim != null) {
            claim.markSeen();
            claim.release();
            claim = null;
        }
    }

    /** Waits as a blocking call does: if the wait fails, the operation is withdrawn or else waited out. */
    public final Result finish() {
        try {
            Wait.untimed(this, Wait.Purpose.CALL);
        } catch (Failure e) {
            if (!giveUp(e)) {
                throw e;
            }
        }
        return outcome();
    }

    /** Ends the operation after a failed wait, and returns whether it succeeded after all. */
    final boolean giveUp(Failure cause) {
        engine.lock();
        try {
            if (!hasEnded()) {
                withdraw(cause);
            }
        } finally {
            engine.unlock();
        }
        Wait.uninterruptibly(this, Long.MAX_VALUE);
        markReported();
        return error == null;
    }

    /** Returns the status or throws the error, which is the program seeing the end. */
    final Result outcome() {
        markReported();
        Failure failure = error;
        if (failure != null) {
            noteReported();
            throw failure;
        }
        return status();
    }

    /** Returns the world rank to which, as its error tells the program, messages are lost; or -1. */
    final int lostPeer() {
        if (error instanceof Failure.PeerLost lost) {
            return group.worldRank(lost.rank());
        }
        return error != null && this instanceof Send send ? send.peer : -1;
    }

    private void noteReported() {
        int peer = lostPeer();
        if (peer >= 0) {
            engine.lock();
            try {
                engine.undelivered.onReported(peer);
            } finally {
                engine.unlock();
            }
        }
    }

    final void markReported() {
        Claim held = claim;
        if (held != null) {
            held.markReported();
        }
        markSeen();
    }

    final void markSeen() {
        Claim held = claim;
        if (held != null) {
            held.markSeen();
            // A request that the program keeps must not keep the tensor from being collected.
            claim = error == null ? null : held;
        }
    }

    public final Result await() {
        Wait.untimed(this, Wait.Purpose.CALL);
        return outcome();
    }

    public final boolean await(long limitNanos) {
        if (!Wait.timed(this, limitNanos)) {
            return false;
        }
        outcome();
        return true;
    }

    /** Waits until all the operations have ended, within one timeout, and then throws the first one's error. */
    public static <R> void awaitAll(R[] requests, Function<R, Operation> operationOf) {
        long waitedNanos = 0;
        Operation failed = null;
        for (R request : requests) {
            Operation operation = operationOf.apply(request);
            waitedNanos += Wait.untimed(operation, Wait.Purpose.CALL, waitedNanos);
            operation.markSeen();
            if (operation.error != null) {
                operation.noteReported();
                failed = failed == null ? operation : failed;
            }
        }
        if (failed != null) {
            failed.outcome();
        }
    }

    /** Waits until one of the operations has ended, and returns the lowest index of one that has. */
    public static int awaitAny(Operation[] operations) {
        Wait.any(operations);
        int index = 0;
        while (!operations[index].hasEnded()) {
            index++;
        }
        operations[index].markSeen();
        return index;
    }

    public final boolean isDone() {
        if (!hasEnded() || engine.flushDue) {
            engine.visit();
        }
        if (!hasEnded()) {
            return false;
        }
        markSeen();
        return true;
    }

    public boolean cancel() {
        return false;
    }

    public final <T> CompletableFuture<T> toFuture(Supplier<T> outcome, Function<Failure, RuntimeException> exception) {
        return engine.callbacks.futureOf(this, outcome, exception);
    }

    @Override
    public final void awaitRelease() {
        Wait.untimed(this, Wait.Purpose.TENSOR);
    }

    @Override
    public void detach() {
        throw new IllegalStateException(describe() + " does not only read its tensor");
    }

    @Override
    public final String toString() {
        return describe() + (!hasEnded() ? " pending" : error == null ? " done" : " failed");
    }
}
