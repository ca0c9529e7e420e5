package io.rankwire.cli.bench;

import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.util.Arrays;
import org.HdrHistogram.Histogram;

/**
 * Times a step on all ranks, in rounds that begin with a barrier. Every choice rests on the slowest rank's time, which
 * all ranks know, so they take the same number of steps.
 *
 * <p>Reading the clock takes a tenth of the fastest steps. So the median and the mean come from batches of steps with
 * one reading each. Batches would hide the tail, so further rounds time single steps for the 99th percentile.
 */
final class Stopwatch {
    private static final int ROUNDS = 11;
    private static final int TAIL_ROUNDS = 3;
    private static final double BATCH_NANOS = 10_000;
    private static final long LONGEST_NANOS = 3_600_000_000_000L;

    /** Rounds are sized as if no step were faster than the clock, which bounds those that read it at every step. */
    private static final double LEAST_STEP_NANOS = 25;

    private final ProcessGroup world;
    private final double warmUpNanos;
    private final double roundNanos;
    private final Histogram batchNanos = new Histogram(LONGEST_NANOS, 3);

    Stopwatch(ProcessGroup world, double warmUpSeconds, double seconds) {
        this.world = world;
        this.warmUpNanos = 1e9 * warmUpSeconds;
        this.roundNanos = 1e9 * seconds / ROUNDS;
    }

    Measurement measure(Case subject, Runnable step) {
        double stepNanos = warmUp(step);
        int batch = batchFor(stepNanos);
        long batches = batchesFor(stepNanos);

        batchNanos.reset();
        double[] rounds = new double[ROUNDS];
        Arrays.setAll(rounds, _ -> round(step, batches, batch));
        Arrays.sort(rounds);
        double median = slowest((double) batchNanos.getValueAtPercentile(50) / batch);

        if (batch > 1) {
            batchNanos.reset();
            for (int i = 0; i < TAIL_ROUNDS; i++) {
                round(step, batches * batch, 1);
            }
        }
        double p99 = slowest((double) batchNanos.getValueAtPercentile(99));

        double scale = 1e3 * subject.operationsPerStep();
        long operations = ROUNDS * batches * batch * subject.operationsPerStep();
        return new Measurement(subject, median / scale, p99 / scale, rounds[ROUNDS / 2] / scale, operations);
    }

    /** Returns the nanoseconds per step. It runs the loop that is timed afterwards, so that this is compiled too. */
    private double warmUp(Runnable step) {
        double stepNanos = Math.max(LEAST_STEP_NANOS, round(step, 1, 1));
        long steps = 1;
        for (double spent = stepNanos; spent < warmUpNanos; spent += stepNanos * steps) {
            int batch = batchFor(stepNanos);
            // A few steps can be much faster than many, as when a sender runs ahead.
            long batches = Math.min(batchesFor(stepNanos), Math.ceilDiv(10 * steps, batch));
            steps = batches * batch;
            stepNanos = Math.max(LEAST_STEP_NANOS, round(step, batches, batch));
        }
        return stepNanos;
    }

    private static int batchFor(double stepNanos) {
        return (int) Math.ceil(BATCH_NANOS / stepNanos);
    }

    private long batchesFor(double stepNanos) {
        return Math.max(2, (long) (roundNanos / (stepNanos * batchFor(stepNanos))));
    }

    /** Returns the slowest rank's nanoseconds per step, since a root may be done long before the others. */
    private double round(Runnable step, long batches, int batch) {
        world.barrier();
        return slowest((double) Math.max(1, run(step, batches, batch)) / (batches * batch));
    }

    private long run(Runnable step, long batches, int batch) {
        long start = System.nanoTime();
        long last = start;
        for (long i = 0; i < batches; i++) {
            for (int j = 0; j < batch; j++) {
                step.run();
            }
            long now = System.nanoTime();
            batchNanos.recordValue(Math.clamp(now - last, 1, LONGEST_NANOS));
            last = now;
        }
        return last - start;
    }

    private double slowest(double nanos) {
        double[] value = {nanos};
        world.allReduce(Tensor.wrap(value), ReduceOp.MAX);
        return value[0];
    }
}
