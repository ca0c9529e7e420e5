package io.rankwire.cli;

import static java.util.Objects.requireNonNull;

import io.rankwire.RankwireException;
import io.rankwire.cli.bench.BenchException;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.error.Failure;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** All calls of picocli, in a class that a job which starts well never loads. */
final class Commands {
    private Commands() {}

    /** Returns the exit code. */
    static int execute(String... args) {
        return new CommandLine(Main.class)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((error, _) -> {
                    System.err.println("rankwire: " + describe(error));
                    return ExitCode.USAGE;
                })
                .setExecutionExceptionHandler(Commands::explainFailure)
                .execute(args);
    }

    /** Words the error for a flag that {@code run} lacks, with those that resemble it. */
    static String describeUnknownFlag(String word) {
        CommandLine run =
                requireNonNull(new CommandLine(Main.class).getSubcommands().get("run"));
        return describe(new UnmatchedArgumentException(run, List.of(word)));
    }

    private static String describe(ParameterException error) {
        StringWriter text = new StringWriter();
        PrintWriter out = new PrintWriter(text);
        out.println(error.getMessage());
        UnmatchedArgumentException.printSuggestions(error, out);
        out.print("See '" + error.getCommandLine().getCommandSpec().qualifiedName() + " --help'.");
        return text.toString();
    }

    private static int explainFailure(Exception error, CommandLine command, ParseResult parsed) throws Exception {
        if (!(error instanceof LaunchException
                || error instanceof BenchException
                || error instanceof RankwireException
                || error instanceof Failure)) {
            throw error;
        }
        command.getErr().println("rankwire: " + error.getMessage());
        return ExitCode.USAGE;
    }
}
