package io.rankwire.cli;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.config.Variables;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IDefaultValueProvider;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * What templates for torchrun expect of {@code rankwire run}: a flag's default comes from its {@code PET_} variable, and a
 * flag that has no counterpart here is ignored if that is harmless, and otherwise refused with the fix.
 */
final class Torchrun implements IDefaultValueProvider {
    /** A flag without a counterpart. It is ignored if it has no fix. */
    private record Foreign(
            List<String> names,
            boolean takesValue,
            @Nullable String fix) {}

    private static final String FILTER_THE_LOGS = "use --log-dir, and filter the logs";

    private static final List<Foreign> FOREIGN = List.of(
            new Foreign(List.of("--no-python", "--no_python"), false, null),
            new Foreign(List.of("--monitor-interval", "--monitor_interval"), true, null),
            new Foreign(List.of("--start-method", "--start_method"), true, null),
            new Foreign(List.of("--event-log-handler", "--event_log_handler"), true, null),
            new Foreign(List.of("--tee", "-t"), true, null),
            new Foreign(List.of("--module", "-m"), false, "name the interpreter, as in: python -m MODULE"),
            new Foreign(List.of("--run-path", "--run_path"), false, "name the interpreter, as in: python train.py"),
            new Foreign(List.of("--redirects", "-r"), true, "use --log-dir, and --local-ranks-filter to print less"),
            new Foreign(
                    List.of("--local-addr", "--local_addr"), true, "set RANKWIRE_NETWORK_INTERFACE to that address"),
            new Foreign(List.of("--logs-specs", "--logs_specs"), true, "use --log-dir"),
            new Foreign(List.of("--duplicate-stdout-filters", "--duplicate_stdout_filters"), true, FILTER_THE_LOGS),
            new Foreign(List.of("--duplicate-stderr-filters", "--duplicate_stderr_filters"), true, FILTER_THE_LOGS),
            new Foreign(List.of("--numa-binding", "--numa_binding"), true, "start each rank through numactl"),
            new Foreign(
                    List.of("--virtual-local-rank", "--virtual_local_rank"),
                    false,
                    "have each rank choose its GPU by LOCAL_RANK"));

    /** The flags that torchrun lacks, or takes from no variable. */
    private static final List<String> WITHOUT_VARIABLE = List.of(
            "--help",
            "--transport",
            "--backend",
            "--trace",
            "--debug",
            "--class-path",
            "--logs-specs",
            "--numa-binding");

    private final Variables variables;
    private final Map<String, String> used = new LinkedHashMap<>();

    Torchrun(Map<String, String> environment) {
        Variables all = new Variables(environment);
        // A rank has inherited those that were meant for its own launcher.
        this.variables = all.isUnderAgent() ? new Variables(Map.of()) : all;
    }

    void applyTo(CommandSpec run) {
        for (Foreign flag : FOREIGN) {
            run.addOption(OptionSpec.builder(flag.names().toArray(String[]::new))
                    .type(flag.takesValue() ? String.class : boolean.class)
                    .hidden(true)
                    .build());
        }
        run.defaultValueProvider(this);
    }

    @Override
    public @Nullable String defaultValue(ArgSpec argument) {
        if (!(argument instanceof OptionSpec option)
                || !option.longestName().startsWith("--")
                || WITHOUT_VARIABLE.contains(option.longestName())) {
            return null;
        }
        String name =
                "PET_" + option.longestName().substring(2).replace('-', '_').toUpperCase(Locale.ROOT);
        if (name.equals("PET_SHUTDOWN_TIMEOUT") && !variables.has(name)) {
            name = "TORCH_ELASTIC_SHUTDOWN_TIMEOUT";
        }
        String value = variables.text(name);
        if (value == null) {
            return null;
        }
        used.put(name, value);
        return option.typeInfo().isBoolean() ? Boolean.toString(Flags.isTrue(value, name)) : value.strip();
    }

    static void refuseForeignFlags(CommandSpec run) {
        for (Foreign flag : FOREIGN) {
            OptionSpec option = run.findOption(flag.names().getFirst());
            Object value = option == null ? null : option.getValue();
            if (flag.fix() != null && value != null && !List.of("false", "0").contains(value.toString())) {
                throw new LaunchException("torchrun's " + flag.names().getFirst() + " is not supported; " + flag.fix());
            }
        }
    }

    /** Returns a line for an error, as a user may not know that a scheduler has set these. It is empty if none is set. */
    String describeVariables() {
        return used.isEmpty()
                ? ""
                : used.entrySet().stream()
                        .map(variable -> variable.getKey() + "=" + variable.getValue())
                        .collect(Collectors.joining(", ", "\nThese variables count as flags: ", "."));
    }
}
