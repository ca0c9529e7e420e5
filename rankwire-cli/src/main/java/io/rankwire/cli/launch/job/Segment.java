package io.rankwire.cli.launch.job;

import java.util.List;

/**
 * Consecutive ranks that run the same program.
 *
 * @param program a source file, a jar, the name of a class if there is a class path, or else a command
 */
public record Segment(int ranks, String program, List<String> arguments, ClassPath classPath, List<String> jvmOptions) {
    public boolean isJava() {
        return program.endsWith(".java")
                || program.endsWith(".jar")
                || !classPath.entries().isEmpty();
    }
}
