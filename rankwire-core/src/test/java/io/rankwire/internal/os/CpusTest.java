package io.rankwire.internal.os;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CpusTest {
    /** The first list is the process's own. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        0-1 0-1             | 2 | 0
        0-1 0-1 0-1         | 2 | -1
        0 1 2 3             | 1 | 0
        0 0 1 1             | 1 | -1
        0,32 1,33 2,34      | 2 | 1
        0-1 0-1 2-3 2-3     | 2 | 0
        0-1 0-1 0-1 2-3     | 2 | -1
        0 0-3               | 1 | 2
        0-63 0-63 0-63      | 2 | -1
        0-63 0-63           | 2 | 0
        0-63 0-63           | 64 | 62
        0 nonsense          | 1 | -1
        nonsense 1 2        | 2 | -1
        """)
    void ranksCompeteOnlyForTheProcessorsThatTheyShare(String lists, int usable, int spare) {
        List<String> all = List.of(lists.split(" "));
        assertThat(Cpus.spare(all.getFirst(), all, usable)).isEqualTo(spare);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aProcessKnowsItsOwn() {
        assertThat(Cpus.SELF).matches("[0-9][-,0-9]*");
    }
}
