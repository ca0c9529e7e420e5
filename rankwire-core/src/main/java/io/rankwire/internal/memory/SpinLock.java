package io.rankwire.internal.memory;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for sections that never block. Taking it is one atomic instruction and releasing it a plain store, half the
 * cost of a {@code ReentrantLock}, and every message takes several. Not reentrant.
 */
public class SpinLock {
    private static final int SPINS = 200;
    private static final int YIELDS = 200;
    private static final long NAP_NANOS = 50_000;

    // These take the compiler and the start-up a fraction of the work that variable handles or field updaters do.
    private final AtomicInteger held = new AtomicInteger();
    private final AtomicInteger contenders = new AtomicInteger();

    public SpinLock() {}

    public final void lock() {
        if (!held.compareAndSet(0, 1)) {
            contend();
        }
    }

    /** Takes the lock only if nobody else wants it, so a thread that polls cannot starve one that has work. */
    public final boolean tryLock() {
        return held.get() == 0 && !isContended() && held.compareAndSet(0, 1);
    }

    public final boolean isContended() {
        return contenders.get() != 0;
    }

    public final void unlock() {
        held.lazySet(0);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void contend() {
        boolean virtual = Thread.currentThread().isVirtual();
        contenders.getAndAdd(1);
        for (long tries = 1; held.get() != 0 || !held.compareAndSet(0, 1); tries++) {
            if (virtual ? tries % SPINS != 0 : tries < SPINS) {
                Thread.onSpinWait();
                continue;
            }
            // A virtual thread may not run again for long, and pollers must not keep deferring to it meanwhile.
            contenders.getAndAdd(virtual ? -1 : 0);
            if (tries < SPINS + YIELDS || Thread.currentThread().isInterrupted()) {
                Thread.yield();
            } else {
                LockSupport.parkNanos(NAP_NANOS);
            }
            contenders.getAndAdd(virtual ? 1 : 0);
        }
        contenders.getAndAdd(-1);
    }
}
