package io.rankwire.djl;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.Sampler;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * One rank's batches for one epoch. Each step takes the next {@code ranks * batchSize} records and cuts them into equal
 * parts, so the steps are those of one process with a batch of that size.
 */
record ShardSampler(int rank, int ranks, int batchSize, OptionalLong seed) implements Sampler {
    @Override
    public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
        return batches(Math.toIntExact(dataset.size()));
    }

    Iterator<List<Long>> batches(int records) {
        int[] order = order(records);
        int used = records - records % ranks;
        long stride = (long) ranks * batchSize;
        return LongStream.iterate(0, start -> start < used, start -> start + stride)
                .mapToObj(start -> {
                    int share = (int) (Math.min(stride, used - start) / ranks);
                    int from = (int) start + rank * share;
                    return IntStream.range(from, from + share)
                            .mapToObj(i -> (long) order[i])
                            .toList();
                })
                .iterator();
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
