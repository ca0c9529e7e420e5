package io.rankwire.internal.runtime;

import io.rankwire.internal.diagnose.PlatformThreads;
import io.rankwire.internal.error.Failure;
import java.time.Duration;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Closes the worlds that are still open when the JVM exits, and turns the exit into a failure if that loses data. After a
 * signal it leaves them open, as the program's own hooks may need them for a checkpoint.
 */
final class ExitHook {
    private static final Duration SIGNAL_CHECK = Duration.ofMillis(250);
    private static final long OTHER_HOOKS_NANOS = 30_000_000_000L;

    /** With each, whether its loss may change the exit code. */
    private static final Map<World, Boolean> OPEN = new LinkedHashMap<>();

    private static @Nullable Thread hook;

    private ExitHook() {}

    static synchronized void add(World world, boolean ownsExitCode) {
        OPEN.put(world, ownsExitCode);
        if (hook == null) {
            hook = new Thread(ExitHook::run, "rankwire-exit");
            try {
                Runtime.getRuntime().addShutdownHook(hook);
            } catch (IllegalStateException exitingAlready) {
                // Then the program's own hook has opened the world, and has to close it.
            }
        }
    }

    /** A hook that stayed would keep the library's class loader alive. */
    static synchronized void remove(World world) {
        if (OPEN.remove(world) != null && OPEN.isEmpty() && hook != null) {
            try {
                Runtime.getRuntime().removeShutdownHook(hook);
            } catch (IllegalStateException exiting) {
                // The hook is running, or finds nothing left to do.
            }
            hook = null;
        }
    }

    private static synchronized Map<World, Boolean> open() {
        return new LinkedHashMap<>(OPEN);
    }

    /** Whoever sends a signal wants the process to stop, not to wait for its peers, even if the exit had begun before. */
    private static void run() {
        Map<World, Boolean> worlds = open();
        Optional<String> signal = signal();
        if (signal.isPresent()) {
            for (World world : worlds.keySet()) {
                world.engine().announceExit("aborted: its JVM got " + signal.get());
            }
            return;
        }
        AtomicBoolean failed = new AtomicBoolean();
        List<Thread> closers = worlds.entrySet().stream()
                .map(open -> startClosing(open.getKey(), open.getValue(), failed))
                .toList();
        try {
            for (Thread closer : closers) {
                while (signal.isEmpty() && !closer.join(SIGNAL_CHECK)) {
                    signal = signal();
                }
            }
            if (signal.isEmpty() && failed.get()) {
                fail();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        signal.ifPresent(name -> worlds.keySet().forEach(world -> world.abort(new Failure("its JVM got " + name))));
    }

    private static Thread startClosing(World world, boolean ownsExitCode, AtomicBoolean failed) {
        return Thread.ofPlatform().name("rankwire-closing").daemon().start(() -> {
            try {
                world.close("exited");
            } catch (Failure lost) {
                // The logging framework has a shutdown hook of its own, and may have closed its handlers already.
                System.err.println("ERROR: " + lost.getMessage());
                failed.compareAndSet(false, ownsExitCode);
            }
        });
    }

    /** Only a halt can change the code of an exit that has begun. It cuts other hooks off, and those look like any
     * thread, so all of the program's that are not daemons get time first. */
    private static void fail() throws InterruptedException {
        long startNanos = System.nanoTime();
        for (var entry : Thread.getAllStackTraces().entrySet()) {
            Thread thread = entry.getKey();
            boolean exiting = thread.equals(Thread.currentThread())
                    || Arrays.stream(entry.getValue())
                            .anyMatch(frame -> frame.getClassName().equals("java.lang.Shutdown"));
            if (!thread.isDaemon() && !exiting && !PlatformThreads.isIdleInPool(thread)) {
                thread.join(Duration.ofNanos(OTHER_HOOKS_NANOS - (System.nanoTime() - startNanos)));
            }
        }
        Runtime.getRuntime().halt(1);
    }

    /** The JVM handles a signal on a thread that is named after it, and that lives until the exit. */
    private static Optional<String> signal() {
        return Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> name.matches("SIG[A-Z]+ handler"))
                .map(name -> name.replace(" handler", ""))
                .findAny();
    }
}
