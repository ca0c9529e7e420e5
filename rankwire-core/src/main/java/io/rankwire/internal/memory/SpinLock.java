package io.rankwire.internal.memory;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for sections that never block. Taking it is one atomic instruction and releasing it a plain store, half the
 * cost of a {@code ReentrantLock}, and every message takes several. Not reentrant.
 */
public class SpinLock {
    // Updaters take the compiler and the start-up a fraction of the work that variable handles do.
    private static final AtomicIntegerFieldUpdater<SpinLock> HELD =
            AtomicIntegerFieldUpdater.newUpdater(SpinLock.class, "held");
    private static final AtomicIntegerFieldUpdater<SpinLock> CONTENDERS =
            AtomicIntegerFieldUpdater.newUpdater(SpinLock.class, "contenders");
    private static final int SPINS = 200;
    private static final int YIELDS = 200;
    private static final long NAP_NANOS = 50_000;

    private volatile int held;
    private volatile int contenders;

    public SpinLock() {}

    public final void lock() {
        if (!HELD.compareAndSet(this, 0, 1)) {
            contend();
        }
    }

    /** Takes the lock only if nobody else wants it, so a thread that polls cannot starve one that has work. */
    public final boolean tryLock() {
        return held == 0 && contenders == 0 && HELD.compareAndSet(this, 0, 1);
    }

    public final boolean isContended() {
        return contenders != 0;
    }

    public final void unlock() {
        HELD.lazySet(this, 0);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void contend() {
        boolean virtual = Thread.currentThread().isVirtual();
        CONTENDERS.getAndAdd(this, 1);
        for (long tries = 1; held != 0 || !HELD.compareAndSet(this, 0, 1); tries++) {
            if (virtual ? tries % SPINS != 0 : tries < SPINS) {
                Thread.onSpinWait();
                continue;
            }
            // A virtual thread may not run again for long, and pollers must not keep deferring to it meanwhile.
            CONTENDERS.getAndAdd(this, virtual ? -1 : 0);
            if (tries < SPINS + YIELDS || Thread.currentThread().isInterrupted()) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(NAP_NANOS);
            }
            CONTENDERS.getAndAdd(this, virtual ? 1 : 0);
        }
        CONTENDERS.getAndAdd(this, -1);
    }
}
