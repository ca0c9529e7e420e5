package io.rankwire.internal.p2p;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.Wait;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Something that a rank does for the program, from its posting to its end. The methods that wait, and those that a request
 * has, are for any thread and take the lock themselves.
 */
public abstract class Operation extends Completion implements Claim.Owner {
    /** As a timeout, stands for that of the group. */
    public static final long GROUP_TIMEOUT = 0;

    protected final Communicator group;
    protected final MessageEngine engine;
    protected @Nullable Claim claim;

    /** The collective that this is a step of. */
    @Nullable
    Operation parent;

    // Its place in an OperationList.
    @Nullable
    Operation older;

    @Nullable
    Operation newer;

    private final boolean blocking;
    private boolean isLeftPending;
    private boolean isStage;
    private long timeoutNanos;
    private Tracer.@Nullable Trace trace;

    protected Operation(Communicator group, boolean blocking) {
        super(group.engine.progress);
        this.group = group;
        this.engine = group.engine;
        this.blocking = blocking;
    }

    protected abstract void start();

    /** Ends it with the failure, if it has not gone too far for that. */
    public abstract void withdraw(Failure cause);

    /** Describes the message of an operation that has succeeded. */
    public abstract Result result();

    /** Learns that one of its steps has ended, or that one which had ended has gone wrong after all. */
    protected void onStep(Operation step, @Nullable Failure failure, boolean ended) {}

    @Override
    public final boolean isBlocking() {
        return blocking;
    }

    @Override
    public final long timeoutNanos() {
        return timeoutNanos == GROUP_TIMEOUT ? group.timeoutNanos : timeoutNanos;
    }

    /** Sets the limit of the waits for it that start later. */
    public final void setTimeout(long nanos) {
        timeoutNanos = nanos;
    }

    /** Names the rank and the call, to start an error. */
    public final String subject() {
        return group.who() + ": " + (parent != null ? parent : this).describe();
    }

    /** Starts an operation that the program asked for. */
    final void startTraced() {
        if (engine.tracer.isOn() && !isStage) {
            trace(System.nanoTime());
        }
        start();
        if (!blocking && !hasEnded()) {
            isLeftPending = true;
            progress.onRequestLeft();
        }
    }

    protected final void trace(long startNanos) {
        if (engine.tracer.isOn()) {
            trace = engine.tracer.begin(this, startNanos);
        }
    }

    /** Leaves it out of traces and the history, which show the call that it is a stage of. */
    public final void becomeStage() {
        isStage = true;
    }

    protected final boolean isStage() {
        return isStage;
    }

    /** Starts it as a step of a collective. */
    public final void startAsStepOf(Operation collective) {
        parent = collective;
        start();
    }

    /** Publishes the outcome. The tensor must have been released. */
    protected final void end(@Nullable Failure failure) {
        if (trace != null) {
            trace.end(failure);
            trace = null;
        }
        if (isLeftPending) {
            progress.onRequestEnded();
        }
        complete(failure);
        if (parent != null) {
            parent.onStep(this, failure, true);
        }
    }

    /** Returns the error for memory of its own that it could not touch. */
    public final Failure badMemory(Throwable cause) {
        if (cause instanceof DeviceFault) {
            return new Failure(subject() + " failed, because " + cause.getMessage(), cause);
        }
        progress.onClosedArena();
        return new Failure(
                subject() + " failed, because the memory that the tensor wraps was closed or unmapped; keep it open "
                        + "until the request has ended",
                cause);
    }

    /** Takes the lock to post an operation whose tensor has been claimed. */
    public final void post() {
        progress.enter();
        try {
            if (group.isClosed()) {
                abandonUnposted();
                throw group.closedError();
            }
            startTraced();
        } finally {
            progress.unlock();
        }
    }

    /** Ends an operation that will not be posted, for the sake of any thread that waits for its tensor. */
    protected void abandonUnposted() {
        dropClaim();
        end(null);
    }

    /** Releases the tensor and leaves no trace in it. */
    final void dropClaim() {
        if (claim != null) {
            claim.markSeen();
            claim.release();
            claim = null;
        }
    }

    /**
     * Does what {@link #detach} says, for an operation that only reads a buffer. The caller holds a claim on the same storage,
     * so the memory stays valid while it is copied without the lock.
     *
     * @param input gives the buffer under the lock, or null if it is no longer needed
     * @param switchTo goes on from the copy under the lock, or returns false if that is too late
     */
    protected final void detach(Supplier<@Nullable Buffer> input, Predicate<Buffer> switchTo) {
        Buffer source = progress.call(input);
        if (source == null) {
            return;
        }
        if (!DeviceBlocks.await(source::isReady, progress.timeoutNanos)) {
            throw new Failure.Timeout(subject() + " has waited " + Words.duration(progress.timeoutNanos)
                    + " for the stream given to orderAfter, so its tensor cannot be overwritten yet; let that stream "
                    + "run, or receive into another tensor");
        }
        Buffer copy = Buffer.of(source.detach(), 0, source.bytes());
        if (!progress.call(() -> switchTo.test(copy))) {
            copy.block().free();
        }
    }

    @Override
    public void detach() {
        throw new IllegalStateException(describe() + " does not only read its tensor");
    }

    @Override
    public void awaitRelease(long limitNanos) {
        Wait.forTensor(this, limitNanos);
    }

    /** Waits as a blocking call does: if the wait fails, the operation is withdrawn or else waited out. */
    public final Result finish() {
        try {
            Wait.untimed(this, 0);
        } catch (Failure e) {
            if (!giveUp(e)) {
                throw e;
            }
        }
        return outcome();
    }

    /** Ends the operation after a failed wait, and returns whether it succeeded after all. */
    public final boolean giveUp(Failure cause) {
        progress.run(() -> {
            if (!hasEnded()) {
                withdraw(cause);
            }
        });
        Wait.uninterruptibly(this, Long.MAX_VALUE);
        markReported();
        return error() == null;
    }

    public final Result await() {
        Wait.untimed(this, 0);
        return outcome();
    }

    /** Returns false if the limit passes first. */
    public final boolean await(long limitNanos) {
        if (!Wait.timed(this, limitNanos)) {
            return false;
        }
        outcome();
        return true;
    }

    /** Waits until all the operations have ended, within one timeout, and then throws the first one's failure. */
    public static <R> void awaitAll(R[] requests, Function<R, Operation> operationOf) {
        long waitedNanos = 0;
        Operation failed = null;
        for (R request : requests) {
            Operation operation = operationOf.apply(request);
            waitedNanos += Wait.untimed(operation, waitedNanos);
            operation.markSeen();
            if (operation.error() != null) {
                operation.noteLossReported();
                failed = failed == null ? operation : failed;
            }
        }
        if (failed != null) {
            failed.outcome();
        }
    }

    /** Waits until one of the operations has ended, and returns the lowest index of one that has. */
    public static int awaitAny(List<Operation> operations) {
        int index = Wait.any(operations);
        operations.get(index).markSeen();
        return index;
    }

    public final boolean isDone() {
        if (!hasEnded() || progress.isFlushDue()) {
            progress.visit();
        }
        if (!hasEnded()) {
            return false;
        }
        markSeen();
        return true;
    }

    /** Withdraws a receive that has not been matched, and returns false for anything else. */
    public boolean cancel() {
        return false;
    }

    /** Returns the result or throws the failure, which is the program seeing the end. */
    final Result outcome() {
        markReported();
        Failure failure = error();
        if (failure != null) {
            noteLossReported();
            throw failure;
        }
        return result();
    }

    /** Returns the world rank to which, as its failure tells the program, messages are lost; or -1. */
    public int lostPeer() {
        return error() instanceof Failure.PeerLost lost ? group.worldRank(lost.rank()) : -1;
    }

    private void noteLossReported() {
        int peer = lostPeer();
        if (peer >= 0) {
            progress.run(() -> engine.undelivered.onReported(peer));
        }
    }

    /** Records that the program has been given its outcome. */
    public final void markReported() {
        Claim held = claim;
        if (held != null) {
            held.markReported();
        }
        markSeen();
    }

    private void markSeen() {
        Claim held = claim;
        if (held != null) {
            held.markSeen();
            // A request that the program keeps must not keep the tensor from being collected.
            claim = error() == null ? null : held;
        }
    }

    @Override
    public final String toString() {
        return describe() + (!hasEnded() ? " pending" : error() == null ? " done" : " failed");
    }

    public final Communicator group() {
        return group;
    }
}
