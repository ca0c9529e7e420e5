package io.rankwire.cli;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.IModelTransformer;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Parameters;

/** Describes {@link RunCommand} to picocli, for the help and the completion script. */
@Command(
        name = "run",
        description = "Run a program as several ranks.",
        customSynopsis = {
            "rankwire run [OPTIONS] PROGRAM [ARGS...] [: [OPTIONS] PROGRAM [ARGS...]]...",
            "PROGRAM is File.java, app.jar, -cp PATH MainClass, or any other command.",
            "-n, -J and -cp apply to the next program; '\\:' passes it a colon."
        },
        sortOptions = false,
        modelTransformer = RunHelp.class)
final class RunHelp implements IModelTransformer {
    @Parameters(paramLabel = "PROGRAM [ARGS]", description = "The program, and the arguments that each rank gets.")
    List<String> words = List.of();

    @Override
    public CommandSpec transform(CommandSpec run) {
        return addFlags(
                run, RunFlag.Kind.PROGRAM, RunFlag.Kind.LAYOUT, RunFlag.Kind.JOB, RunFlag.Kind.LINK, RunFlag.Kind.TOOL);
    }

    /** Gives a command the flags of some kinds, in both of torchrun's spellings. */
    static CommandSpec addFlags(CommandSpec command, RunFlag.Kind... kinds) {
        for (RunFlag flag : RunFlag.values()) {
            if (List.of(kinds).contains(flag.kind) && command.findOption(flag.toString()) == null) {
                String[] names = flag.names.stream()
                        .flatMap(name -> Stream.of(name, name.replaceAll("\\b-\\b", "_")))
                        .distinct()
                        .toArray(String[]::new);
                OptionSpec.Builder option = OptionSpec.builder(names).description(flag.description);
                if (flag.label != null) {
                    boolean isPath = flag == RunFlag.LOG_DIR || flag == RunFlag.TRACE;
                    option.paramLabel(flag.label).type(isPath ? Path.class : String.class);
                }
                command.addOption(option.build());
            }
        }
        return command;
    }
}
