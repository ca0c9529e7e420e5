package io.rankwire.cli;

import static java.util.Objects.requireNonNull;

import io.rankwire.RankwireException;
import io.rankwire.cli.bench.BenchException;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.error.Failure;
import java.io.PrintWriter;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The entry point of the {@code rankwire} command. */
@Command(
        name = "rankwire",
        description = "Runs programs whose processes (ranks) pass tensors to each other.",
        versionProvider = Version.class,
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            RunCommand.class,
            BenchCommand.class,
            InspectCommand.class,
            DoctorCommand.class,
            ClasspathCommand.class,
            CompletionCommand.class
        })
public final class Main {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = {"-V", "--version"},
            versionHelp = true,
            description = "Show the versions of Rankwire and Java.")
    boolean version;

    private Main() {}

    public static void main(String[] args) {
        Torchrun torchrun = new Torchrun(System.getenv());
        CommandLine command = new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((error, _) -> explainUsage(error, torchrun))
                .setExecutionExceptionHandler((error, failed, _) -> explainFailure(error, failed, torchrun));
        CommandLine run = requireNonNull(command.getSubcommands().get("run"));
        // Whatever follows the program's name belongs to the program.
        run.setStopAtPositional(true);
        torchrun.applyTo(run.getCommandSpec());
        System.exit(command.execute(args));
    }

    private static int explainUsage(ParameterException error, Torchrun torchrun) {
        CommandLine command = error.getCommandLine();
        PrintWriter err = command.getErr();
        err.println("rankwire: " + error.getMessage() + torchrun.describeVariables());
        UnmatchedArgumentException.printSuggestions(error, err);
        err.println("See '" + command.getCommandSpec().qualifiedName() + " --help'.");
        return ExitCode.USAGE;
    }

    private static int explainFailure(Exception error, CommandLine command, Torchrun torchrun) throws Exception {
        if (!(error instanceof LaunchException
                || error instanceof BenchException
                || error instanceof RankwireException
                || error instanceof Failure)) {
            throw error;
        }
        command.getErr().println("rankwire: " + error.getMessage() + torchrun.describeVariables());
        return ExitCode.USAGE;
    }
}
