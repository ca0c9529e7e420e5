package io.rankwire.cli;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.UnmatchedArgumentException;

/** One program of {@code rankwire run}, with the flags that apply to it alone. A lone colon starts the next. */
final class ProgramOptions {
    private static final String SEPARATOR = ":";

    @Option(names = "-n", paramLabel = "N", description = "The number of ranks that run the program (default 1).")
    @Nullable
    Integer ranks;

    @Option(names = "-J", paramLabel = "OPTION", description = "An option for the program's JVMs, as in -J-Xmx2g.")
    List<String> jvmOptions = new ArrayList<>();

    @Option(
            names = {"-cp", "-classpath", "--class-path"},
            paramLabel = "PATH",
            description = "The program's class path. The library is added to it.")
    String classPath = "";

    @Parameters(paramLabel = "PROGRAM [ARGS]", description = "The program, and the arguments that each rank gets.")
    List<String> words = new ArrayList<>();

    /** Returns this program and those that follow it on the command line of {@code run}. */
    List<ProgramOptions> withFollowing(CommandSpec run) {
        List<ProgramOptions> programs = new ArrayList<>(List.of(this));
        for (ProgramOptions last = this; last.words.contains(SEPARATOR); programs.add(last)) {
            last = parse(last.words.subList(last.words.indexOf(SEPARATOR) + 1, last.words.size()), run);
        }
        for (ProgramOptions program : programs) {
            if (program.command().isEmpty()) {
                throw new LaunchException(
                        programs.size() == 1
                                ? "no program to run; name a File.java, an app.jar, -cp PATH MainClass or a command"
                                : "a ':' needs a program on each side; to pass a colon to a program, write '\\:'");
            }
            if (program.ranks != null) {
                TopologyOptions.requirePositive("-n", program.ranks);
            }
        }
        return programs;
    }

    private static ProgramOptions parse(List<String> words, CommandSpec run) {
        ProgramOptions program = new ProgramOptions();
        try {
            new CommandLine(program)
                    .setStopAtPositional(true)
                    .setExpandAtFiles(false)
                    .parseArgs(words.toArray(String[]::new));
        } catch (ParameterException e) {
            String flag = e instanceof UnmatchedArgumentException unknown
                    ? unknown.getUnmatched().getFirst().replaceFirst("=.*", "")
                    : "";
            if (run.optionsMap().containsKey(flag)) {
                throw new LaunchException(flag + " applies to the whole job; put it before the first program", e);
            }
            throw new ParameterException(run.commandLine(), "after ':': " + e.getMessage(), e);
        }
        return program;
    }

    private List<String> command() {
        return words.stream()
                .takeWhile(word -> !word.equals(SEPARATOR))
                .map(word -> word.matches("\\\\+:") ? word.substring(1) : word)
                .toList();
    }

    Segment check(int count) {
        RunCommand.checkJvmOptions(jvmOptions);
        List<String> command = command();
        return new Segment(
                count,
                command.getFirst(),
                command.subList(1, command.size()),
                ClassPath.parse(classPath),
                List.copyOf(jvmOptions));
    }
}
