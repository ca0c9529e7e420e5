package io.rankwire.internal.memory.allocation;

import io.rankwire.internal.os.MemoryLimit;
import java.lang.ref.Cleaner;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Gets unclosed tensors collected in time. A tensor is a few words on the Java heap however large it is, so the JVM alone
 * would see no reason to collect. This asks for a collection when tensors take twice what survived the last one, which
 * keeps both the waste and the number of collections in proportion to what the program really holds.
 */
public final class Collector {
    private static final long FLOOR_BYTES = MemoryLimit.fit(512L << 20, 8);
    private static final long CLEANER_WAIT_MILLIS = 100;

    private static final long CLEANER_PAUSE_NANOS = 50_000_000;
    private static final Cleaner CLEANER = Cleaner.create();
    private static final ReentrantLock COLLECTING = new ReentrantLock();
    private static final AtomicLong LIVE_BYTES = new AtomicLong();
    private static final AtomicLong SURVIVING_BYTES = new AtomicLong();

    private static final AtomicLong COLLECTED = new AtomicLong();

    private Collector() {}

    /** Counts a block as live, and runs an action once the storage that holds it has been collected. */
    public static Cleaner.Cleanable watch(Object storage, long bytes, Runnable action) {
        LIVE_BYTES.addAndGet(bytes);
        return CLEANER.register(storage, action);
    }

    public static void released(long bytes, boolean byCollector) {
        long live = LIVE_BYTES.addAndGet(-bytes);
        if (byCollector) {
            COLLECTED.incrementAndGet();
            SURVIVING_BYTES.addAndGet(-bytes);
        } else if (SURVIVING_BYTES.get() > live) {
            SURVIVING_BYTES.accumulateAndGet(live, Math::min);
        }
    }

    static void collectIfDue() {
        if (LIVE_BYTES.get() > Math.max(FLOOR_BYTES, 2 * SURVIVING_BYTES.get()) && COLLECTING.tryLock()) {
            collectAndUnlock();
        }
    }

    /** Collects what has been dropped by now, which a collection that is under way may have missed. */
    static void collect() {
        COLLECTING.lock();
        collectAndUnlock();
    }

    /**
     * Waits until the cleaner has freed what was collected.
     *
     * @param awaitFreeing waits for the block that it is returning to the system, which may take seconds
     */
    static void awaitCleaner(Runnable awaitFreeing) {
        boolean interrupted = Thread.interrupted();
        long before;
        do {
            before = COLLECTED.get();
            awaitFreeing.run();
            LockSupport.parkNanos(CLEANER_PAUSE_NANOS);
        } while (COLLECTED.get() != before);
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static void collectAndUnlock() {
        try {
            SURVIVING_BYTES.set(LIVE_BYTES.get());
            CountDownLatch cleanerRan = new CountDownLatch(1);
            CLEANER.register(new Object(), cleanerRan::countDown);
            System.gc();
            cleanerRan.await(CLEANER_WAIT_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            COLLECTING.unlock();
        }
    }
}
