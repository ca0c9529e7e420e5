package io.rankwire.testing;

import io.rankwire.testing.Worker.State;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A scenario running as processes, which a test may kill or freeze. Closing the job ends them all.
 *
 * {@snippet :
 * Cue started = new Cue(2);
 * try (Job job = Job.start(transport, 2, Tuning.DEFAULTS, world -> { started.give(); })) {
 *     started.await();
 *     job.kill(1);
 *     job.awaitSuccess(0);
 * }
 * }
 */
public final class Job implements AutoCloseable {
    /** After one rank has failed, the others get this long to say what they saw. */
    private static final Duration GRACE = Duration.ofSeconds(2);

    /** A JVM for one scenario would not repay the optimising compiler. */
    private static final List<String> SHORT_LIVED = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

    private final List<Worker> workers;
    private final boolean pooled;

    private Job(List<Worker> workers, boolean pooled) {
        this.workers = workers;
        this.pooled = pooled;
    }

    /** Starts a scenario on new JVMs. On return they are about to open the world. */
    public static Job start(Transport transport, int ranks, Tuning tuning, Scenario scenario) {
        if (transport == Transport.LOCAL) {
            throw new IllegalArgumentException("local ranks are threads, not processes");
        }
        Processes.assumeAllowed();
        return new Job(
                        Stream.generate(() -> Worker.start(SHORT_LIVED))
                                .limit(ranks)
                                .toList(),
                        false)
                .assign(transport, tuning, scenario);
    }

    static Job startPooled(Transport transport, int ranks, Tuning tuning, Scenario scenario) {
        Processes.assumeAllowed();
        return new Job(
                        IntStream.range(0, ranks)
                                .mapToObj(rank -> WorkerPool.forRank(rank).take())
                                .toList(),
                        true)
                .assign(transport, tuning, scenario);
    }

    private Job assign(Transport transport, Tuning tuning, Scenario scenario) {
        try {
            // A short timeout also limits start-up, so no rank begins before every JVM is up.
            Poll.within(Transport.DEADLINE, () -> workers.stream().noneMatch(w -> w.state() == State.STARTING));
            if (!allIdle(workers)) {
                throw failure("a worker did not start");
            }
            int port = Ports.free();
            for (int rank = 0; rank < workers.size(); rank++) {
                workers.get(rank)
                        .assign(new Assignment(transport, port, rank, workers.size(), tuning, scenario).encode());
            }
            return this;
        } catch (RuntimeException | Error e) {
            workers.forEach(Worker::kill);
            throw e;
        }
    }

    public long pid(int rank) {
        return workers.get(rank).process().pid();
    }

    /** Returns what a rank has printed so far, on both streams. */
    public String output(int rank) {
        return workers.get(rank).output();
    }

    /** Sends SIGKILL, and returns once the rank is dead. */
    public void kill(int rank) {
        workers.get(rank).kill();
    }

    /** Sends SIGSTOP. */
    public void freeze(int rank) {
        signal("STOP", rank);
    }

    /** Sends SIGCONT. */
    public void thaw(int rank) {
        signal("CONT", rank);
    }

    private void signal(String name, int rank) {
        if (!workers.get(rank).process().isAlive()) {
            throw failure("rank " + rank + " ended before SIG" + name);
        }
        try {
            // The shell's own kill needs no package.
            Process kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid(rank)).start();
            if (kill.onExit().join().exitValue() != 0) {
                throw failure("could not send SIG" + name + " to rank " + rank);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Waits until every rank has finished the scenario and closed its world. */
    public void awaitSuccess() {
        awaitSuccess(IntStream.range(0, workers.size()).toArray());
    }

    /** Waits until the given ranks have finished the scenario and closed their worlds. */
    public void awaitSuccess(int... ranks) {
        List<Worker> awaited = Arrays.stream(ranks).mapToObj(workers::get).toList();
        boolean ended = Poll.within(
                Transport.DEADLINE,
                () -> allIdle(awaited)
                        || awaited.stream().anyMatch(w -> w.state() == State.FAILED || w.state() == State.GONE));
        if (!ended) {
            List<Worker> hung =
                    awaited.stream().filter(w -> w.state() == State.RUNNING).toList();
            hung.forEach(Worker::requestDump);
            Poll.within(GRACE, () -> hung.stream().allMatch(Worker::hasDumped));
            throw failure("the ranks hung");
        }
        if (!allIdle(awaited)) {
            Poll.within(GRACE, () -> awaited.stream().noneMatch(w -> w.state() == State.RUNNING));
            throw failure("a rank failed");
        }
    }

    /** Waits for a rank whose scenario ends its JVM, and returns the exit code. */
    public int awaitExit(int rank) {
        Worker worker = workers.get(rank);
        Poll.within(Transport.DEADLINE, () -> worker.state() != State.RUNNING);
        if (worker.state() != State.GONE) {
            throw failure("rank " + rank + " did not exit");
        }
        return worker.process().onExit().join().exitValue();
    }

    private static boolean allIdle(List<Worker> workers) {
        return workers.stream().allMatch(w -> w.state() == State.IDLE);
    }

    private AssertionError failure(String what) {
        StringBuilder text = new StringBuilder(what);
        for (int rank = 0; rank < workers.size(); rank++) {
            Worker worker = workers.get(rank);
            text.append("\n--- rank ").append(rank).append(": ").append(worker.state());
            if (!worker.process().isAlive()) {
                text.append(", exit code ").append(worker.process().exitValue());
            }
            text.append('\n').append(worker.output());
        }
        return new AssertionError(text.toString());
    }

    @Override
    public void close() {
        if (pooled && allIdle(workers)) {
            for (int rank = workers.size() - 1; rank >= 0; rank--) {
                WorkerPool.forRank(rank).giveBack(workers.get(rank));
            }
        } else {
            workers.forEach(Worker::kill);
        }
    }
}
