package io.rankwire.cli.launch;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the user asked to run.
 *
 * @param program a source file, a jar or the name of a class
 * @param environment variables for every rank, on top of the launcher's own
 */
public record Job(
        Topology topology,
        String program,
        List<String> arguments,
        ClassPath classPath,
        List<String> jvmOptions,
        Map<String, String> environment,
        @Nullable Path logDir,
        @Nullable Path trace,
        int maxRestarts) {}
