package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import ai.djl.ndarray.types.Shape;
import ai.djl.training.dataset.ArrayDataset;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ShardSamplerTest extends OnPyTorch {
    private List<List<Long>> batches(int rank, int ranks, int batchSize, OptionalLong seed, int records) {
        List<List<Long>> batches = new ArrayList<>();
        new ShardSampler(rank, ranks, batchSize, seed, records)
                .sample(new ArrayDataset.Builder()
                        .setData(manager.zeros(new Shape(records)))
                        .setSampling(1, false)
                        .build())
                .forEachRemaining(batches::add);
        return batches;
    }

    @Test
    void everyRecordCountsOnceAndAsMuchAsTheOthersOfItsStep() {
        Random random = new Random(1);
        for (int trial = 0; trial < 500; trial++) {
            int ranks = random.nextInt(1, 6);
            int batchSize = random.nextInt(1, 9);
            int records = random.nextInt(ranks, 100);
            OptionalLong seed = random.nextBoolean() ? OptionalLong.of(trial) : OptionalLong.empty();
            List<List<Long>> alone = batches(0, 1, ranks * batchSize, seed, records);
            assertThat(alone.stream().flatMap(List::stream).sorted())
                    .isEqualTo(LongStream.range(0, records).boxed().toList());

            List<List<List<Long>>> shards = IntStream.range(0, ranks)
                    .mapToObj(rank -> batches(rank, ranks, batchSize, seed, records))
                    .toList();
            assertThat(shards).as("trial " + trial).allMatch(shard -> shard.size() == alone.size());

            List<List<Long>> together = new ArrayList<>();
            for (int step = 0; step < alone.size(); step++) {
                List<Long> counted = new ArrayList<>();
                List<Double> recordWeights = new ArrayList<>();
                for (int rank = 0; rank < ranks; rank++) {
                    List<Long> batch = shards.get(rank).get(step);
                    double weight = new ShardSampler(rank, ranks, batchSize, seed, records).weight(step);
                    assertThat(batch).as("trial " + trial).hasSizeBetween(1, batchSize);
                    if (weight > 0 || batchSize > 1) {
                        counted.addAll(batch);
                        recordWeights.add(weight / batch.size() / ranks);
                    }
                }
                assertThat(recordWeights).as("trial " + trial).allMatch(w -> Math.abs(w * counted.size() - 1) < 1e-12);
                together.add(counted);
            }
            assertThat(together.stream().flatMap(List::stream))
                    .as("trial " + trial)
                    .isEqualTo(alone.stream().flatMap(List::stream).toList());
            if (alone.getLast().size() >= ranks) {
                assertThat(together).as("trial " + trial).isEqualTo(alone);
            }
        }
    }

    @Test
    void theSeedDecidesTheOrder() {
        assertThat(batches(1, 2, 2, OptionalLong.empty(), 7)).containsExactly(List.of(2L, 3L), List.of(6L));
        assertThat(batches(0, 1, 50, OptionalLong.of(1), 50)).isNotEqualTo(batches(0, 1, 50, OptionalLong.of(2), 50));
    }
}
