package io.rankwire.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class RowsTest {
    private static final int BYTES = 5000;

    @Test
    void anyPartGoesBetweenRowsOfDifferentLengths() {
        for (int seed = 0; seed < 200; seed++) {
            var random = new SplittableRandom(seed);
            byte[] source = new byte[3 * BYTES];
            byte[] target = new byte[source.length];
            byte[] expected = new byte[source.length];
            random.nextBytes(source);
            int fromRow = random.nextInt(512, 1500);
            int toRow = random.nextInt(512, 1500);
            int start = random.nextInt(BYTES);
            int end = random.nextInt(start, BYTES);
            for (int at = start; at < end; at++) {
                expected[2 + at + at / toRow * 11] = source[1 + at + at / fromRow * 5];
            }
            new Rows(MemorySegment.ofArray(source), 1, fromRow, fromRow + 5)
                    .copyTo(new Rows(MemorySegment.ofArray(target), 2, toRow, toRow + 11), start, end - start);
            assertThat(target).as("seed %d", seed).isEqualTo(expected);
        }
    }

    @Test
    void whatAPeerNamesMustLieWithinTheMemory() {
        MemorySegment memory = MemorySegment.ofArray(new byte[BYTES]);
        assertThat(new Rows(memory, 400, 600, 2000).holds(1800)).isTrue();
        assertThat(Rows.contiguous(memory, 1).holds(BYTES - 1)).isTrue();
        assertThat(Rows.contiguous(memory, 1).holds(BYTES)).isFalse();
        assertThat(new Rows[] {
                    new Rows(memory, 401, 600, 2000),
                    new Rows(memory, -1, 600, 600),
                    new Rows(memory, Long.MAX_VALUE, 600, 600),
                    new Rows(memory, 0, 0, 600),
                    new Rows(memory, 0, 600, 599),
                    new Rows(memory, 0, 600, Long.MAX_VALUE)
                })
                .noneMatch(rows -> rows.holds(1800));
    }
}
