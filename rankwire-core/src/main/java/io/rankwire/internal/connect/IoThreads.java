package io.rankwire.internal.connect;

import java.util.concurrent.Semaphore;

/**
 * Starts the threads that wait for sockets while ranks meet. The first few are the system's: once a virtual thread has
 * waited for a socket, the JDK's poller stays in native code, and the JVM's exit waits 300 ms for it.
 */
public final class IoThreads {
    private static final Semaphore PLATFORM_THREADS = new Semaphore(64);

    private IoThreads() {}

    public static void start(String name, Runnable errand) {
        if (!PLATFORM_THREADS.tryAcquire() || !startOnPlatform(name, errand)) {
            Thread.ofVirtual().name(name).inheritInheritableThreadLocals(false).start(errand);
        }
    }

    private static boolean startOnPlatform(String name, Runnable errand) {
        try {
            Thread.ofPlatform()
                    .name(name)
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(() -> {
                        try {
                            errand.run();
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
