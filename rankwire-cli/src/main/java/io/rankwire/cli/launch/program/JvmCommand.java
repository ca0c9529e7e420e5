package io.rankwire.cli.launch.program;

import io.rankwire.cli.launch.job.ClassPath;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The JVM that the command starts for a rank. It gets the one flag that any program needs, and no tuning. */
public final class JvmCommand {
    private JvmCommand() {}

    /** Returns a command line, in a list that the caller may add to. The options take precedence over that flag. */
    public static List<String> of(List<String> options, ClassPath classPath, Class<?> mainClass) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.add("--enable-native-access=ALL-UNNAMED");
        command.addAll(options);
        command.addAll(List.of("-cp", classPath.toString(), mainClass.getName()));
        return command;
    }
}
