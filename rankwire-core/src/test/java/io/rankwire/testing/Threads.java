package io.rankwire.testing;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;

/** Threads within a scenario, whose failures fail the rank. */
public final class Threads {
    @FunctionalInterface
    public interface Body {
        void run() throws Exception;
    }

    @FunctionalInterface
    public interface NumberedBody {
        void run(int number) throws Exception;
    }

    /** A started thread. */
    public static final class Helper {
        private final CompletableFuture<Void> outcome = new CompletableFuture<>();
        private final Thread thread;

        private Helper(Thread.Builder builder, Body body) {
            thread = builder.start(() -> {
                try {
                    body.run();
                    outcome.complete(null);
                } catch (Throwable e) {
                    outcome.completeExceptionally(e);
                }
            });
        }

        /** Returns once the thread has gone to sleep or ended. */
        public Helper awaitAsleep() {
            Poll.until("a thread to sleep", () -> thread.getState() != Thread.State.RUNNABLE);
            return this;
        }

        public void interrupt() {
            thread.interrupt();
        }

        public boolean hasEnded() {
            return outcome.isDone();
        }

        /** Waits for the thread to end, and throws if it failed. */
        public void join() throws InterruptedException {
            if (!thread.join(Transport.DEADLINE)) {
                throw new AssertionError(thread + " hung\n" + dump());
            }
            try {
                outcome.join();
            } catch (CompletionException e) {
                throw new AssertionError(thread + " failed: " + e.getCause(), e.getCause());
            }
        }
    }

    private Threads() {}

    /** Starts a non-daemon platform thread. */
    public static Helper start(Body body) {
        return start(Thread.ofPlatform().daemon(false), body);
    }

    public static Helper start(Thread.Builder builder, Body body) {
        return new Helper(builder, body);
    }

    /** Runs numbered threads at once, and waits for them all. */
    public static void runAll(Thread.Builder builder, int count, NumberedBody body) throws InterruptedException {
        List<Helper> helpers = IntStream.range(0, count)
                .mapToObj(number -> start(builder, () -> body.run(number)))
                .toList();
        for (Helper helper : helpers) {
            helper.join();
        }
    }

    static String dump() {
        StringBuilder text = new StringBuilder();
        Thread.getAllStackTraces().forEach((thread, frames) -> {
            text.append(thread).append(' ').append(thread.getState()).append('\n');
            for (StackTraceElement frame : frames) {
                text.append("\tat ").append(frame).append('\n');
            }
        });
        return text.toString();
    }
}
