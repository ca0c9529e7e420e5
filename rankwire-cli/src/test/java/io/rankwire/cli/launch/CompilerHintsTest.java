package io.rankwire.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CompilerHintsTest {
    @Test
    void theOptimisingCompilerIsHeldBackOnlyWhereItHasNoCore() {
        assertThat(CompilerHints.forHost(3, 4, true)).isEmpty();
        assertThat(CompilerHints.forHost(4, 4, false)).isEmpty();
        assertThat(CompilerHints.forHost(4, 4, true))
                .anyMatch(option -> option.contains("transport.*"))
                .noneMatch(option -> option.contains("engine.*"));
        assertThat(CompilerHints.forHost(5, 4, false)).anyMatch(option -> option.contains("engine.*"));
    }

    @Test
    void everyClassThatIsHeldBackExists() throws ClassNotFoundException {
        for (String option : CompilerHints.forHost(4, 4, true)) {
            Matcher named = Pattern.compile(",([\\w.]+)::").matcher(option);
            if (named.find()) {
                assertThat(Class.forName(named.group(1), false, getClass().getClassLoader()))
                        .isNotInterface();
            }
        }
    }

    /** The JVM ignores a hint for a method that has been renamed, and only the warm-up would show it. */
    @Test
    void everyHintNamesAMethodThatExists(@TempDir Path folder) throws Exception {
        String option = CompilerHints.install(folder);
        List<String[]> targets = Files.readAllLines(Path.of(option.substring(option.indexOf('=') + 1))).stream()
                .filter(line -> line.contains("::"))
                .map(line -> line.split(" ", -1)[1].split("::", -1))
                .toList();
        assertThat(targets).isNotEmpty();
        for (String[] target : targets) {
            assertThat(Class.forName(target[0], false, getClass().getClassLoader())
                            .getDeclaredMethods())
                    .extracting(Method::getName)
                    .as(String.join("::", target))
                    .anyMatch(name -> name.matches(target[1].replace("*", ".*")));
        }
    }
}
