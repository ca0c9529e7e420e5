package io.rankwire.internal.collective;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The thread that is inside a collective call on a group. Collectives match by their order, and two threads that call at
 * once have none, so each could get the other's result. A second thread therefore fails both calls, on every rank.
 */
public final class CollectiveCaller {
    private final Communicator group;
    private final Collectives collectives;

    /** Null, the thread that is inside, or the text of the error once another has come in beside it. */
    private final AtomicReference<@Nullable Object> inside = new AtomicReference<>();

    /** The number of the present call's first collective. Guarded by {@link #inside}. */
    private long firstNumber = 1;

    /** Guarded by {@link #inside}. */
    private @Nullable InlineReduction spare;

    private final long makerId = Thread.currentThread().threadId();
    private long lastThreadId = makerId;

    public CollectiveCaller(Communicator group) {
        this.group = group;
        this.collectives = Collectives.of(group);
    }

    /** Begins a call. Returns false if it is part of one that this thread is in already. */
    private boolean enter() {
        Thread thread = Thread.currentThread();
        boolean entered = group.size() > 1 && (inside.compareAndSet(null, thread) || enterBeside(thread));
        if (entered && thread.threadId() != lastThreadId) {
            lastThreadId = thread.threadId();
            collectives.role = collectives.role.next(lastThreadId == makerId);
        } else if (entered && collectives.role.isNew()) {
            collectives.role = collectives.role.again();
        }
        return entered;
    }

    private boolean enterBeside(Thread thread) {
        while (!inside.compareAndSet(null, thread)) {
            Object other = inside.get();
            if (thread.equals(other)) {
                return false;
            }
            long from = firstNumber;
            String reason = other instanceof Thread first ? conflict(first, thread) : (String) other;
            if (reason != null && inside.compareAndSet(other, reason)) {
                throw fail(from, reason);
            }
        }
        return true;
    }

    private String conflict(Thread first, Thread second) {
        return "the threads \"" + Words.thread(first) + "\" and \"" + Words.thread(second) + "\" of rank "
                + group.rank()
                + " called collectives on " + group.label()
                + " at the same time, so their order may differ between ranks;"
                + " call them from one thread at a time, or give each thread a group of its own with duplicate or newGroup";
    }

    /** Ends a call, given what {@link #enter} returned. Throws if another thread came in during it. */
    private void leave(boolean entered) {
        if (entered) {
            long from = firstNumber;
            firstNumber = collectives.calls + 1;
            if (inside.getAndSet(null) instanceof String reason) {
                throw fail(from, reason);
            }
        }
    }

    private Failure fail(long from, String reason) {
        group.engine.progress.run(() -> collectives.revokeEverywhere(new Collectives.Revocation(from, -1, reason)));
        return new Failure(group.who() + ": a collective failed, because " + reason);
    }

    private Failure onFailed(Failure cause) {
        // After a loss, the later ones fail anyway, and name the lost rank.
        if (cause.endedTensorWait && !(cause instanceof Failure.PeerLost)) {
            collectives.giveUpNext(cause.getMessage());
        }
        return cause;
    }

    @NotInlined
    public void run(Collective collective, boolean blocking) {
        boolean entered = enter();
        try {
            collective.begin();
            if (blocking) {
                collective.finish();
            }
        } catch (Failure e) {
            throw onFailed(e);
        } finally {
            leave(entered);
        }
    }

    /** Makes a blocking barrier, which has no tensor, or {@code allReduce}. */
    @NotInlined
    public void runInline(InlineCall call, @Nullable Region tensor, Schedules schedules, long timeoutNanos) {
        boolean entered = enter();
        try {
            InlineReduction early = spare != null ? spare : new InlineReduction(group, call);
            spare = null;
            if (!early.tryRun(call, tensor, timeoutNanos)) {
                early.handOverTo(schedules, tensor, timeoutNanos);
            } else if (early.isReusable()) {
                spare = early;
            }
        } catch (Failure e) {
            throw onFailed(e);
        } finally {
            leave(entered);
        }
    }

    /** Makes a call that consists of several collectives, or of more than its collective. */
    public <T> T asOneCall(Supplier<T> call) {
        boolean entered = enter();
        try {
            return call.get();
        } catch (Failure e) {
            throw onFailed(e);
        } finally {
            leave(entered);
        }
    }
}
