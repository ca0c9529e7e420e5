package io.rankwire.cli.launch.program;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.job.Segment;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Finds the mistakes in a segment that runs a command, before any rank has started. */
final class Executable {
    private Executable() {}

    static void check(Segment segment) {
        String name = segment.program();
        if (!exists(name)) {
            throw new LaunchException("'" + name + "' is not a .java file, a .jar or a command; " + advice(name));
        }
        if (!segment.jvmOptions().isEmpty()) {
            throw new LaunchException("-J" + segment.jvmOptions().getFirst() + " stands before the command " + name
                    + ", whose JVM the launcher does not start; put it before a Java program");
        }
    }

    private static boolean exists(String name) {
        if (name.contains(File.separator)) {
            return isExecutable(Path.of(name));
        }
        return Stream.of(System.getenv().getOrDefault("PATH", "/bin:/usr/bin").split(File.pathSeparator, -1))
                .anyMatch(folder -> isExecutable(Path.of(folder, name)));
    }

    private static boolean isExecutable(Path file) {
        return Files.isRegularFile(file) && Files.isExecutable(file);
    }

    private static String advice(String name) {
        if (isExecutable(Path.of(name))) {
            return "to run the file in this folder, write ./" + name;
        }
        if (name.endsWith(".py")) {
            return "name the interpreter, as in: python " + name;
        }
        if (Files.isRegularFile(Path.of(name))) {
            return "make the file executable, or name its interpreter";
        }
        return name.contains(File.separator)
                ? "check the path"
                : "check the PATH, or to run a class, use -cp PATH " + name;
    }
}
