package io.rankwire.cli;

import static java.util.Objects.requireNonNullElse;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.internal.config.Variables;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The command line of {@code rankwire run}, split into flags and programs, with torchrun's variables as defaults. The
 * other commands leave this to picocli, whose classes no start-up cache takes: loading them lasts a third as long as a
 * whole short job.
 */
final class RunArguments {
    /** One program with its arguments, and the flags that apply to it alone. */
    record Program(@Nullable Integer ranks, List<String> jvmOptions, String classPath, List<String> command) {}

    private static final String SEPARATOR = ":";

    private final Map<RunFlag, String> given = new EnumMap<>(RunFlag.class);
    private final Map<RunFlag, String> defaults = new EnumMap<>(RunFlag.class);
    private final List<String> usedVariables = new ArrayList<>();
    private final List<Program> programs = new ArrayList<>();

    RunArguments(List<String> words) {
        Deque<String> rest = new ArrayDeque<>(words);
        do {
            programs.add(parseProgram(rest));
        } while (rest.poll() != null);
    }

    /** Takes the words up to the next lone colon. */
    private Program parseProgram(Deque<String> rest) {
        Integer ranks = null;
        List<String> jvmOptions = new ArrayList<>();
        String classPath = "";
        while (!rest.isEmpty() && rest.getFirst().startsWith("-")) {
            String word = rest.removeFirst();
            if (word.equals("--")) {
                break;
            }
            String name = nameIn(word);
            RunFlag flag = RunFlag.named(name);
            if (flag == null) {
                throw new LaunchException(Commands.describeUnknownFlag(word));
            }
            String value = valueOf(flag, name, word.substring(name.length()), rest);
            if (flag == RunFlag.RANKS) {
                ranks = Flags.integer(value, "-n");
            } else if (flag == RunFlag.JVM_OPTION) {
                jvmOptions.add(value);
            } else if (flag == RunFlag.CLASS_PATH) {
                classPath = value;
            } else if (programs.isEmpty()) {
                given.put(flag, value);
            } else {
                throw new LaunchException(name + " applies to the whole job; put it before the first program");
            }
        }
        List<String> command = new ArrayList<>();
        while (!rest.isEmpty() && !rest.getFirst().equals(SEPARATOR)) {
            String word = rest.removeFirst();
            command.add(word.endsWith("\\:") && word.matches("\\\\+:") ? word.substring(1) : word);
        }
        return new Program(ranks, jvmOptions, classPath, command);
    }

    /** A value may follow an equals sign, or directly follow a name of one letter. */
    private static String nameIn(String word) {
        String name = word.split("=", 2)[0];
        RunFlag oneLetter = name.length() > 2 ? RunFlag.named(name.substring(0, 2)) : null;
        boolean attached = oneLetter == RunFlag.JVM_OPTION || (oneLetter != null && Character.isDigit(name.charAt(2)));
        return attached ? name.substring(0, 2) : name;
    }

    private static String valueOf(RunFlag flag, String name, String attached, Deque<String> rest) {
        if (!attached.isEmpty()) {
            return attached.startsWith("=") ? attached.substring(1) : attached;
        }
        if (flag.label == null) {
            return "true";
        }
        if (rest.isEmpty() || RunFlag.named(nameIn(rest.getFirst())) != null) {
            throw new LaunchException(name + " needs a value, as in: " + name + " " + flag.label);
        }
        return rest.removeFirst();
    }

    /** Completes the flags from torchrun's variables, unless this is a rank, which has inherited its own launcher's. */
    void takeDefaults(Variables variables) {
        if (variables.isUnderAgent()) {
            return;
        }
        for (RunFlag flag : RunFlag.values()) {
            for (String variable : flag.variables()) {
                String value = variables.text(variable);
                if (value != null && text(flag) == null) {
                    defaults.put(flag, value.strip());
                    usedVariables.add(variable + "=" + value);
                }
            }
        }
    }

    /** Returns a line for an error, as a user may not know that a scheduler has set these. It is empty if none is set. */
    String describeDefaults() {
        return usedVariables.isEmpty() ? "" : "\nThese variables count as flags: " + String.join(", ", usedVariables);
    }

    List<Program> programs() {
        return programs;
    }

    /** Returns whether the flag is on the command line. */
    boolean isGiven(RunFlag flag) {
        return given.containsKey(flag);
    }

    @Nullable
    String text(RunFlag flag) {
        return given.getOrDefault(flag, defaults.get(flag));
    }

    String text(RunFlag flag, String otherwise) {
        return requireNonNullElse(text(flag), otherwise);
    }

    @Nullable
    Integer integer(RunFlag flag) {
        String text = text(flag);
        return text == null ? null : Flags.integer(text, flag.toString());
    }

    boolean isOn(RunFlag flag) {
        return Flags.isTrue(text(flag, "0"), flag.toString());
    }
}
