package io.rankwire.python;

import io.rankwire.internal.progress.Waits;
import io.rankwire.internal.runtime.Embedder;
import io.rankwire.internal.runtime.World;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A Python program. The engine's lock must never wait for the interpreter's, so the threads that sleep in a wait ask Python,
 * and the engine reads their latest answer. The package closes the world at the exit.
 */
final class PythonEmbedder implements Embedder {
    /** An older answer means that the thread which would renew it is busy in a signal handler. */
    private static final long MAX_AGE_NANOS = 5 * Caller.LOOK_NANOS;

    private static final int MAX_REASONS = 3;

    /** Each line is the number of a thread or 0, a space, and why the program might act. */
    private record Census(long startNanos, List<String> lines) {}

    private final Map<String, String> environment;
    private volatile @Nullable Waits waits;
    private volatile @Nullable Census census;

    PythonEmbedder(Map<String, String> environment) {
        this.environment = environment;
    }

    @Override
    public Map<String, String> environment() {
        return environment;
    }

    @Override
    public void adopt(World world) {
        waits = world.engine().progress.waits;
    }

    @Override
    public String callSite(Thread thread) {
        return Caller.of(thread).map(Caller::site).orElse("");
    }

    @Override
    public boolean isCallSitePending(Thread thread) {
        return callSite(thread).isEmpty();
    }

    @Override
    public String knownCallSite() {
        return Caller.current().site();
    }

    @Override
    public long beforeSleep() {
        long startNanos = System.nanoTime();
        Caller.current().askPython().ifPresent(lines -> census = new Census(startNanos, lines));
        return Caller.LOOK_NANOS;
    }

    @Override
    public boolean spansProcess() {
        return true;
    }

    @Override
    public List<Thread> runningThreads(Set<Thread> callers, Set<Thread> waiting) {
        return List.of();
    }

    /** An answer counts if it is younger than the present waits. */
    @Override
    public Optional<List<String>> hiddenThreads(Set<Thread> waiting, long version, boolean maySearch) {
        Census last = census;
        Waits present = waits;
        if (last == null
                || present == null
                || System.nanoTime() - last.startNanos > Math.min(MAX_AGE_NANOS, present.quietNanos())) {
            return Optional.empty();
        }
        if (Futures.mayAct(waiting)) {
            return Optional.of(List.of("a future's callback is running"));
        }
        List<String> ids = waiting.stream()
                .flatMap(thread -> Caller.of(thread).stream())
                .filter(caller -> !caller.isBusy())
                .map(caller -> caller.pythonId() + " ")
                .toList();
        return Optional.of(last.lines.stream()
                .filter(line -> ids.stream().noneMatch(line::startsWith))
                .limit(MAX_REASONS)
                .map(line -> line.substring(line.indexOf(' ') + 1))
                .toList());
    }
}
