package io.rankwire.cli;

import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The entry point of the {@code rankwire} command. */
@Command(
        name = "rankwire",
        description = "Runs programs whose processes (ranks) pass tensors to each other.",
        versionProvider = Version.class,
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {
            RunHelp.class,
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

    public static void main(String[] args) throws IOException, InterruptedException {
        boolean runs = args.length > 0 && args[0].equals("run");
        System.exit(runs ? RunCommand.execute(List.of(args).subList(1, args.length)) : Commands.execute(args));
    }
}
