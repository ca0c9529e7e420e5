package io.rankwire.djl;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * One rank's batches for one epoch. Each step takes the next {@code ranks * batchSize} records and cuts them into parts that
 * differ by at most one, so the steps are those of one process with a batch of that size.
 *
 * <p>DJL cannot train on an empty batch. So if the last step would have fewer records than there are ranks, the last two
 * share theirs evenly. With a batch size of 1 that is still too few, and the idle ranks repeat a record with weight 0.
 *
 * @param used how many of the records the epoch uses; at least one for each rank
 */
record ShardSampler(int rank, int ranks, int batchSize, OptionalLong seed, int used) implements Sampler {
    @Override
    public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
        int[] order = order(Math.toIntExact(dataset.size()));
        return IntStream.range(0, steps()).mapToObj(step -> batch(step, order)).iterator();
    }

    /** Returns the factor by which the mean over the ranks of their mean losses becomes the mean over the step's records. */
    double weight(int step) {
        return (double) share(step) * ranks / records(step);
    }

    private List<Long> batch(int step, int[] order) {
        int share = share(step);
        int from = start(step);
        if (share == 0) {
            return List.of((long) order[from]);
        }
        from += rank * (records(step) / ranks) + Math.min(rank, records(step) % ranks);
        return IntStream.range(from, from + share)
                .mapToObj(i -> (long) order[i])
                .toList();
    }

    private int share(int step) {
        return records(step) / ranks + (rank < records(step) % ranks ? 1 : 0);
    }

    private int records(int step) {
        return start(step + 1) - start(step);
    }

    /** Returns how many records come before a step. */
    private int start(int step) {
        long start = Math.min(step * stride(), used);
        long left = used - start;
        boolean borrows = batchSize > 1 && left > 0 && left < ranks;
        return (int) (borrows ? used - (stride() + left) / 2 : start);
    }

    private int steps() {
        return (int) Math.ceilDiv(used, stride());
    }

    private long stride() {
        return (long) ranks * batchSize;
    }

    /** {@link Random}'s sequence is specified, so ranks on different JDKs shuffle alike. */
    private int[] order(int records) {
        int[] order = IntStream.range(0, records).toArray();
        if (seed.isPresent()) {
            Random random = new Random(seed.getAsLong());
            for (int i = 1; i < records; i++) {
                int other = random.nextInt(i + 1);
                order[i] = order[other];
                order[other] = i;
            }
        }
        return order;
    }

    @Override
    public int getBatchSize() {
        return batchSize;
    }
}
