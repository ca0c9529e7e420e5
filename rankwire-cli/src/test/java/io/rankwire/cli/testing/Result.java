package io.rankwire.cli.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;

/** How a {@link Command} ended, and what it printed. */
public record Result(int exitCode, String out, String err, Duration elapsed) {
    public Result assertSuccess() {
        return assertExitCode(0);
    }

    /** Fails, showing all output, if the exit code differs. */
    public Result assertExitCode(int expected) {
        assertThat(exitCode).as("exit code; stdout:%n%s%nstderr:%n%s", out, err).isEqualTo(expected);
        return this;
    }

    /** Returns what one rank printed on stdout under the launcher, without the prefix. */
    public List<String> linesOf(int rank) {
        return withoutPrefix(out, rank);
    }

    /** Like {@link #linesOf}, for stderr. */
    public List<String> errorLinesOf(int rank) {
        return withoutPrefix(err, rank);
    }

    private static List<String> withoutPrefix(String text, int rank) {
        String prefix = "[" + rank + "] ";
        return text.lines()
                .filter(line -> line.startsWith(prefix))
                .map(line -> line.substring(prefix.length()))
                .toList();
    }
}
