package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ShardSamplerTest {
    private static List<List<Long>> batches(int rank, int ranks, int batchSize, OptionalLong seed, int records) {
        List<List<Long>> batches = new ArrayList<>();
        new ShardSampler(rank, ranks, batchSize, seed).batches(records).forEachRemaining(batches::add);
        return batches;
    }

    @Test
    void theRanksShareTheStepsOfOneProcessEvenly() {
        Random random = new Random(1);
        for (int trial = 0; trial < 500; trial++) {
            int ranks = random.nextInt(1, 6);
            int batchSize = random.nextInt(1, 9);
            int records = random.nextInt(ranks, 100);
            OptionalLong seed = random.nextBoolean() ? OptionalLong.of(trial) : OptionalLong.empty();
            List<List<Long>> alone = batches(0, 1, ranks * batchSize, seed, records);
            assertThat(alone.stream().flatMap(List::stream).sorted())
                    .isEqualTo(LongStream.range(0, records).boxed().toList());

            for (int rank = 0; rank < ranks; rank++) {
                int own = rank;
                assertThat(batches(rank, ranks, batchSize, seed, records))
                        .as("trial " + trial)
                        .isEqualTo(alone.stream()
                                .filter(step -> step.size() >= ranks)
                                .map(step -> step.subList(step.size() / ranks * own, step.size() / ranks * (own + 1)))
                                .toList());
            }
        }
    }

    @Test
    void theSeedDecidesTheOrder() {
        assertThat(batches(1, 2, 2, OptionalLong.empty(), 7)).containsExactly(List.of(2L, 3L), List.of(5L));
        assertThat(batches(0, 1, 50, OptionalLong.of(1), 50)).isNotEqualTo(batches(0, 1, 50, OptionalLong.of(2), 50));
    }
}
