package io.rankwire.cli;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.rankwire.RankwireException;
import io.rankwire.cli.launch.Launcher;
import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.launch.job.Debugging;
import io.rankwire.cli.launch.job.Job;
import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import io.rankwire.cli.launch.job.Topology;
import io.rankwire.cli.launch.output.Console;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Variables;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Turns the arguments of {@code rankwire run} into a checked {@link Job}, and launches it. */
final class RunCommand {
    private static final int NOT_STARTED = 2;

    /** What IDEs propose. */
    private static final int DEBUGGER_PORT = 5005;

    private final RunArguments arguments;

    RunCommand(RunArguments arguments) {
        this.arguments = arguments;
    }

    /** Takes the words after {@code run}, and returns the exit code. */
    static int execute(List<String> words) throws IOException, InterruptedException {
        String defaults = "";
        try {
            RunArguments arguments = new RunArguments(words);
            if (arguments.isGiven(RunFlag.HELP)) {
                return Commands.execute("run", "--help");
            }
            arguments.takeDefaults(new Variables(System.getenv()));
            defaults = arguments.describeDefaults();
            return Launcher.run(new RunCommand(arguments).job());
        } catch (LaunchException | RankwireException | Failure e) {
            Console.say(e.getMessage() + defaults);
            return NOT_STARTED;
        }
    }

    Job job() {
        refuseForeignFlags();
        List<RunArguments.Program> programs = checkPrograms();
        boolean fillsNodes = programs.size() == 1 && programs.getFirst().ranks() == null;
        List<Integer> counts = programs.stream()
                .map(program -> TopologyOptions.requirePositive("-n", requireNonNullElse(program.ranks(), 1)))
                .toList();
        Topology nodes = new TopologyOptions(arguments).check(fillsNodes ? List.of() : counts);
        List<Segment> segments = IntStream.range(0, programs.size())
                .mapToObj(i -> segment(programs.get(i), fillsNodes ? nodes.worldSize() : counts.get(i)))
                .toList();
        LifetimeOptions lifetime = new LifetimeOptions(arguments);
        Debugging debugging = debugging(nodes.worldSize());
        Map<String, String> environment = environment(debugging);
        return new Job(
                nodes,
                segments,
                environment,
                path(RunFlag.LOG_DIR),
                Flags.items(arguments.text(RunFlag.SHOWN_RANKS, "")).stream()
                        .map(rank -> Flags.integer(rank, "a rank in --local-ranks-filter", 0, Integer.MAX_VALUE))
                        .collect(toSet()),
                path(RunFlag.TRACE),
                lifetime.recovery(nodes.worldSize(), environment),
                lifetime.shutdown(),
                debugging);
    }

    private void refuseForeignFlags() {
        for (RunFlag flag : RunFlag.values()) {
            if (flag.kind == RunFlag.Kind.REFUSED && !arguments.text(flag, "0").equals("0")) {
                throw new LaunchException("torchrun's " + flag + " is not supported; " + flag.description);
            }
        }
    }

    private List<RunArguments.Program> checkPrograms() {
        List<RunArguments.Program> programs = arguments.programs();
        if (programs.stream().anyMatch(program -> program.command().isEmpty())) {
            throw new LaunchException(
                    programs.size() == 1
                            ? "no program to run; name a File.java, an app.jar, -cp PATH MainClass or a command"
                            : "a ':' needs a program on each side; to pass a colon to a program, write '\\:'");
        }
        return programs;
    }

    private static Segment segment(RunArguments.Program program, int ranks) {
        checkJvmOptions(program.jvmOptions());
        List<String> command = program.command();
        return new Segment(
                ranks,
                command.getFirst(),
                command.subList(1, command.size()),
                ClassPath.parse(program.classPath()),
                program.jvmOptions());
    }

    private @Nullable Path path(RunFlag flag) {
        String text = arguments.text(flag);
        return text == null ? null : Path.of(text);
    }

    private @Nullable Debugging debugging(int worldSize) {
        String text = arguments.text(RunFlag.DEBUG);
        if (text == null) {
            return null;
        }
        String[] parts = text.split(":", 2);
        return new Debugging(
                Flags.integer(parts[0], "--debug's rank", 0, worldSize - 1),
                parts.length == 1 ? DEBUGGER_PORT : Flags.integer(parts[1], "--debug's port", 0, 65_535));
    }

    private Map<String, String> environment(@Nullable Debugging debugging) {
        Map<String, String> environment = new HashMap<>(LinkOptions.environment(arguments));
        String role = arguments.text(RunFlag.ROLE);
        if (role != null) {
            environment.put("ROLE_NAME", role);
        }
        if (debugging != null) {
            environment.put(Settings.DEBUGGING, "true");
        }
        return environment;
    }

    static void checkJvmOptions(List<String> jvmOptions) {
        for (String option : jvmOptions) {
            if (!option.startsWith("-") && !option.startsWith("@")) {
                throw new LaunchException("-J" + option + " is not a JVM option; give each as one word with its dash,"
                        + " as in -J-Xmx2g or -J--add-modules=java.sql");
            }
        }
    }
}
