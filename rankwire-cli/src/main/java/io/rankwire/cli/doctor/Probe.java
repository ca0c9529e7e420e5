package io.rankwire.cli.doctor;

import static java.util.stream.Collectors.joining;

import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.launch.program.JvmCommand;
import io.rankwire.internal.os.SharedFile;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs {@link ProbeMain} in a JVM that is set up as a rank's is, with this process for its peer. */
public final class Probe {
    private static final Duration LIMIT = Duration.ofSeconds(30);

    private Probe() {}

    public static List<Finding> run(List<String> jvmOptions) throws IOException, InterruptedException {
        try (SharedFile offered = offerMemory()) {
            ClassPath classPath = ClassPath.library().then(ClassPath.holding(ProbeMain.class));
            List<String> command = JvmCommand.of(jvmOptions, classPath, ProbeMain.class);
            if (offered != null) {
                command.addAll(MemoryChecks.offer(offered));
            }
            return collectFindings(
                    new ProcessBuilder(command).redirectErrorStream(true).start());
        }
    }

    private static @Nullable SharedFile offerMemory() {
        try {
            return SharedFile.create("doctor", MemoryChecks.TRIAL_BYTES);
        } catch (IOException e) {
            // The probe meets the same obstacle, and names it.
            return null;
        }
    }

    private static List<Finding> collectFindings(Process probe) throws IOException, InterruptedException {
        CompletableFuture.delayedExecutor(LIMIT.toSeconds(), TimeUnit.SECONDS)
                .execute(probe.toHandle()::destroyForcibly);
        List<String> lines;
        try (var output = probe.inputReader()) {
            lines = output.lines().toList();
        }
        List<Finding> findings = new ArrayList<>();
        lines.forEach(line -> Finding.fromLine(line).ifPresent(findings::add));
        int exitCode = probe.waitFor();
        if (exitCode != 0 || findings.isEmpty()) {
            String said = lines.stream()
                    .filter(line -> Finding.fromLine(line).isEmpty())
                    .limit(3)
                    .collect(joining(" "));
            findings.add(Finding.broken(
                    "java",
                    "a rank's JVM ended with exit code " + exitCode + " before its checks were done: " + said,
                    "Check the -J options, JAVA_TOOL_OPTIONS and JDK_JAVA_OPTIONS."));
        }
        return findings;
    }
}
