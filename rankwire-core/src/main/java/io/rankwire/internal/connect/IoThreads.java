package io.rankwire.internal.connect;

import java.util.concurrent.Semaphore;

/**
 * Starts the threads that wait for sockets while ranks meet. The first few are the system's, so an ordinary job needs no
 * carrier thread of the host program. Besides, once a virtual thread has waited for a socket, the JDK's poller stays in
 * native code, and the JVM's exit waits 300 ms for it.
 */
public final class IoThreads {
    private static final Semaphore PLATFORM_THREADS = new Semaphore(64);

    private IoThreads() {}

    public static void start(String name, Runnable task) {
        if (!PLATFORM_THREADS.tryAcquire() || !startOnPlatform(name, task)) {
            Thread.ofVirtual().name(name).inheritInheritableThreadLocals(false).start(task);
        }
    }

    /** Waits for a thread that has been told to end. An interrupt is kept for later. */
    public static void join(Thread thread) {
        boolean interrupted = false;
        while (thread.isAlive()) {
            try {
                thread.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private static boolean startOnPlatform(String name, Runnable task) {
        try {
            Thread.ofPlatform()
                    .name(name)
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(() -> {
                        try {
                            task.run();
                        } finally {
                            PLATFORM_THREADS.release();
                        }
                    });
            return true;
        } catch (OutOfMemoryError processLimit) {
            PLATFORM_THREADS.release();
            return false;
        }
    }
}
