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
        0-1 0-1             | 2 | false
        0-1 0-1 0-1         | 2 | true
        0 1 2 3             | 1 | false
        0 0 1 1             | 1 | true
        0,32 1,33 2,34      | 2 | false
        0-1 0-1 2-3 2-3     | 2 | false
        0-1 0-1 0-1 2-3     | 2 | true
        0 0-3               | 1 | false
        0-63 0-63 0-63      | 2 | true
        0-63 0-63           | 2 | false
        0 nonsense          | 1 | true
        nonsense 1 2        | 2 | true
        """)
    void ranksCompeteOnlyForTheProcessorsThatTheyShare(String lists, int usable, boolean oversubscribed) {
        List<String> all = List.of(lists.split(" "));
        assertThat(Cpus.areOversubscribed(all.getFirst(), all, usable)).isEqualTo(oversubscribed);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aProcessKnowsItsOwn() {
        assertThat(Cpus.SELF).matches("[0-9][-,0-9]*");
    }
}
