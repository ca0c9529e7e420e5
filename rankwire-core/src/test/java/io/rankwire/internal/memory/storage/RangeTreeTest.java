package io.rankwire.internal.memory.storage;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RangeTreeTest {
    private static final class Bytes extends Range<Bytes> {
        Bytes(long from, long to) {
            super(from, to);
        }
    }

    @ParameterizedTest
    @CsvSource({"4, 3", "100, 5", "2000, 10", "2000, 1000"})
    void findsWhatASearchOfAllRangesFinds(int space, int longest) {
        SplittableRandom random = new SplittableRandom(space + longest);
        RangeTree<Bytes> tree = new RangeTree<>();
        List<Bytes> model = new ArrayList<>();
        for (int step = 0; step < 3_000 || !model.isEmpty(); step++) {
            if (model.isEmpty() || random.nextInt(100) < (step < 3_000 ? 55 : 20)) {
                long start = random.nextInt(space);
                model.add(new Bytes(start, start + 1 + random.nextInt(longest)));
                tree.add(model.getLast());
            } else {
                tree.remove(model.remove(random.nextInt(model.size())));
            }
            long from = random.nextInt(space);
            long to = from + random.nextInt(longest);
            List<Bytes> expected = model.stream()
                    .filter(range -> Math.max(from, range.from) < Math.min(to, range.to))
                    .sorted(Comparator.comparingLong(range -> range.from))
                    .toList();
            assertThat(tree.overlaps(from, to)).isEqualTo(expected);
            Bytes any = tree.overlap(from, to);
            assertThat(any == null ? expected.isEmpty() : expected.contains(any))
                    .isTrue();
            assertThat(tree.isEmpty()).isEqualTo(model.isEmpty());
        }
    }

    @Test
    void staysShallowWhenRangesComeInOrder() {
        RangeTree<Bytes> tree = new RangeTree<>();
        List<Bytes> all = new ArrayList<>();
        for (int i = 0; i < 4096; i++) {
            all.add(new Bytes(i, i + 1));
            tree.add(all.getLast());
        }
        assertThat(all).allMatch(range -> depth(range) <= 48);
    }

    private static int depth(Bytes node) {
        return node == null ? 0 : 1 + Math.max(depth(node.left), depth(node.right));
    }
}
