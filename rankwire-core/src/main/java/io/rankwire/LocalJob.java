package io.rankwire;

import io.rankwire.internal.backend.Session;
import io.rankwire.internal.runtime.World;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** One call of {@link Rankwire#runLocal}: a thread per rank. */
final class LocalJob {
    /** Lets the other ranks fail for their own reasons first, as all the ranks in a deadlock do. */
    private static final Duration GRACE = Duration.ofMillis(300);

    /** A rank that ignores both the abort and the interrupt is left behind after this, as a daemon. */
    private static final Duration STRAGGLER_LIMIT = Duration.ofSeconds(5);

    private record RankFailure(int rank, Throwable cause) {}

    private final List<Session> sessions;
    private final RankProgram program;
    private final List<Thread> threads = new ArrayList<>();
    private final ConcurrentLinkedQueue<RankFailure> failures = new ConcurrentLinkedQueue<>();
    private final CountDownLatch running;
    private final CountDownLatch overOrFailed = new CountDownLatch(1);

    LocalJob(List<Session> sessions, RankProgram program) {
        this.sessions = sessions;
        this.program = program;
        this.running = new CountDownLatch(sessions.size());
    }

    void run() {
        try {
            for (int rank = 0; rank < sessions.size(); rank++) {
                int own = rank;
                // The threads that a rank starts join its group, by which deadlock detection knows them.
                threads.add(Thread.ofPlatform()
                        .group(new ThreadGroup("rank-" + rank))
                        .name("rank-" + rank)
                        .daemon()
                        .start(() -> runRank(own)));
            }
            overOrFailed.await();
            if (!running.await(GRACE.toMillis(), TimeUnit.MILLISECONDS)) {
                stop(first().cause);
            }
            joinAll();
        } catch (InterruptedException e) {
            var interrupted = new WaitInterruptedException("runLocal was interrupted, so its ranks were aborted");
            stop(interrupted);
            Thread.currentThread().interrupt();
            throw interrupted;
        } catch (RuntimeException | Error e) {
            stop(e);
            throw e;
        }
        if (!failures.isEmpty()) {
            throwFirstFailure();
        }
    }

    private void runRank(int rank) {
        World world = sessions.get(rank).world();
        try {
            world.adoptCurrentThread();
            program.run(new Group(sessions.get(rank)));
            Exceptions.run(world::close);
        } catch (Throwable e) {
            failures.add(new RankFailure(rank, e));
            world.abort(e);
            overOrFailed.countDown();
        } finally {
            running.countDown();
            if (running.getCount() == 0) {
                overOrFailed.countDown();
            }
        }
    }

    private void stop(Throwable cause) {
        sessions.forEach(session -> session.world().abort(cause));
        threads.forEach(Thread::interrupt);
    }

    private void joinAll() throws InterruptedException {
        if (running.await(STRAGGLER_LIMIT.toMillis(), TimeUnit.MILLISECONDS)) {
            for (Thread thread : threads) {
                thread.join();
            }
        }
    }

    /** A rank that closes its world on the way out of a failure may be overtaken by the peers that it leaves. */
    private RankFailure first() {
        RankFailure first = failures.element();
        for (int steps = 0; steps < sessions.size() && first.cause instanceof PeerLostException lost; steps++) {
            first = failures.stream()
                    .filter(failure -> failure.rank == lost.rank())
                    .findFirst()
                    .orElse(first);
        }
        return first;
    }

    private void throwFirstFailure() {
        RankFailure first = first();
        if (first.cause instanceof AssertionError failed) {
            // Test frameworks show little but the message, and that of an assertion cannot be changed.
            var named = new AssertionError(
                    "rank " + first.rank + ": " + Objects.toString(failed.getMessage(), failed.toString()), failed);
            named.setStackTrace(failed.getStackTrace());
            throw named;
        }
        if (first.cause instanceof RuntimeException unchecked) {
            throw unchecked;
        }
        if (first.cause instanceof Error error) {
            throw error;
        }
        throw new RankwireException("rank " + first.rank + " failed: " + first.cause, first.cause);
    }
}
