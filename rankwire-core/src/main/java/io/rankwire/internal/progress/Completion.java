package io.rankwire.internal.progress;

import io.rankwire.internal.error.Failure;
import java.lang.invoke.VarHandle;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Something that a thread can {@link Wait} for. It ends under the engine's lock, and only once unless it is restarted. */
public abstract class Completion {
    protected final ProgressEngine progress;
    private @Nullable Failure error;
    private @Nullable Set<Runnable> watchers;
    /** Stored last, after a release fence that pairs with {@link #hasEnded}, so reading the outcome needs no lock. */
    private boolean ended;

    protected Completion(ProgressEngine progress) {
        this.progress = progress;
    }

    /** Describes the call, such as {@code irecv(float32[2], src=1, tag=0)}. */
    public abstract String describe();

    /** Returns whether the call that made it waits for it. */
    public abstract boolean isBlocking();

    /** Adds the world ranks that must act before it can go on. Returns false if it goes on by itself. */
    public abstract boolean addBlockers(BitSet worldRanks);

    /** Returns the longest that an untimed wait for it takes. */
    public long timeoutNanos() {
        return progress.timeoutNanos;
    }

    public final boolean hasEnded() {
        boolean seen = ended;
        VarHandle.acquireFence();
        return seen;
    }

    /** Returns why it failed, if it has ended and did. */
    public final @Nullable Failure error() {
        return error;
    }

    /** Makes one that has succeeded, and that no other thread knows of, pending again. */
    protected final void restart() {
        ended = false;
    }

    /** Publishes the outcome. */
    protected final void complete(@Nullable Failure failure) {
        error = failure;
        VarHandle.releaseFence();
        ended = true;
        if (watchers != null || progress.waits.anySleeper) {
            notifyWatchers();
        }
    }

    private void notifyWatchers() {
        if (watchers != null) {
            watchers.forEach(Runnable::run);
            watchers = null;
        }
        progress.waits.wakeThoseAwaitingAny();
    }

    /** Runs an action under the lock, at its end or now. */
    public final void watch(Runnable watcher) {
        if (ended) {
            watcher.run();
        } else {
            watchers = watchers == null ? LinkedHashSet.newLinkedHashSet(2) : watchers;
            watchers.add(watcher);
        }
    }

    /** Returns a stand-in that ends when this next does. Another thread may wait for that, even if this one is restarted. */
    public final Completion nextEnd() {
        Completion original = this;
        Completion standIn = new Completion(progress) {
            @Override
            public String describe() {
                return "a callback in " + original.describe();
            }

            @Override
            public boolean isBlocking() {
                return false;
            }

            @Override
            public boolean addBlockers(BitSet worldRanks) {
                return original.addBlockers(worldRanks);
            }
        };
        watch(() -> standIn.complete(null));
        return standIn;
    }

    final void unwatch(Runnable watcher) {
        if (watchers != null) {
            watchers.remove(watcher);
        }
    }
}
