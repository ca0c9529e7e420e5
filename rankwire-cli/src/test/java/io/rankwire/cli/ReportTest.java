package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Result;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a user reads on stderr: stack traces without the library's insides, and warnings of one line. */
class ReportTest {
    @TempDir
    Path folder;

    @Test
    void aFailedRankShowsItsOwnFramesAndTheCallThatItMade() {
        assertThat(framesOf("""
                        var world = io.rankwire.Rankwire.init();
                        world.recv(io.rankwire.Tensor.wrap(new int[1]), 0, 0);
                        """, 1)).containsExactly("Group.recv", "Program.main");
    }

    @Test
    void soDoesAnotherThreadThatPassedABadArgument() {
        assertThat(framesOf("""
                        var world = io.rankwire.Rankwire.init();
                        Thread.ofPlatform().start(() -> world.send(io.rankwire.Tensor.wrap(new int[1]), 7, 0)).join();
                        """, 0)).containsExactly("Group.send", "Program.lambda$main$0", "Thread.run");
    }

    @Test
    void aThreadThatTheLibraryStartedShowsNoneOfItsFrames() {
        assertThat(framesOf("io.rankwire.Rankwire.runLocal(1, world -> List.of().getFirst());", 1))
                .containsExactly("List.getFirst", "Program.lambda$main$0", "Thread.run");
    }

    @Test
    void aCauseShowsNoneEither() {
        assertThat(framesOf("io.rankwire.store.Store.file(Path.of(\"/dev/null/store\"), 1);", 1))
                .containsExactly("Store.file", "Program.main");
    }

    @Test
    void aFailedInitializerShowsNoReflection() {
        Path program = Sources.file(folder, "Program.java", """
                static final int ANSWER = 1 / "".length();
                void main() {}
                """);
        assertThat(frames(rankwire("run", program).run().assertExitCode(1))).containsExactly("Program.<clinit>");
    }

    @Test
    void aWarningIsOneLine() {
        assertThat(warn("").errorLinesOf(0))
                .singleElement()
                .asString()
                .startsWith("WARNING: ")
                .contains("RANKWIRE_OOPS");
    }

    @Test
    void aProgramThatHasSetUpLoggingGetsItThere() {
        Result result = warn("""
                var logger = java.util.logging.Logger.getLogger("io.rankwire");
                Runtime.getRuntime().addShutdownHook(new Thread(logger::getName));
                logger.setFilter(entry -> { IO.println(entry.getLevel() + " " + entry.getMessage()); return false; });
                """);
        assertThat(result.linesOf(0))
                .singleElement()
                .asString()
                .startsWith("WARNING ")
                .contains("RANKWIRE_OOPS");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void soDoesOneThatHasChosenAFormat() {
        Result result = warn("System.setProperty(\"java.util.logging.SimpleFormatter.format\", \"%3$s: %5$s%n\");");
        assertThat(result.errorLinesOf(0)).singleElement().asString().startsWith("io.rankwire: ");
    }

    @Test
    void aRuntimeWithoutTheLoggingModuleWarnsInOneLineToo() {
        Result result = warn("", "-J--limit-modules=java.base");
        assertThat(result.errorLinesOf(0))
                .singleElement()
                .asString()
                .startsWith("WARNING: ")
                .contains("RANKWIRE_OOPS");
    }

    /** Runs a rank that is given an unknown variable, of which the library warns. */
    private Result warn(String setUp, String... flags) {
        Path program = Sources.program(folder, setUp + "io.rankwire.Rankwire.init().close();");
        Object[] words = Stream.of(List.of("run"), List.of(flags), List.of(program))
                .flatMap(List::stream)
                .toArray();
        return rankwire(words).env("RANKWIRE_OOPS", 1).run().assertSuccess();
    }

    private List<String> framesOf(String body, int exitCode) {
        return frames(rankwire("run", Sources.program(folder, body)).run().assertExitCode(exitCode));
    }

    /** Returns the class and the method of every frame that was printed. */
    private static List<String> frames(Result result) {
        return Pattern.compile("\tat \\S*?([\\w$]+\\.[\\w$<>]+)\\(")
                .matcher(result.err())
                .results()
                .map(frame -> frame.group(1))
                .toList();
    }
}
