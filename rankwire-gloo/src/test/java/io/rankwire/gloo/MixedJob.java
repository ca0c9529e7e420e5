package io.rankwire.gloo;

import io.rankwire.testing.Peers;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Runs a scenario on real processes. A layout has a letter for each rank: J for {@link JavaRank}, P for {@code ranks.py}. */
final class MixedJob {
    static final String PASSED = "@@passed";

    private final String layout;
    private final Path folder;
    private final Map<String, String> variables = new HashMap<>();

    MixedJob(Path parent, String layout) throws IOException {
        if (layout.contains("P")) {
            Peers.python();
        }
        this.layout = layout;
        this.folder = Files.createTempDirectory(parent, layout);
        variables.putAll(Map.of(
                "JOB_FOLDER", folder.toString(),
                "WORLD_SIZE", Integer.toString(layout.length()),
                "MASTER_ADDR", "127.0.0.1",
                "MASTER_PORT", Integer.toString(Ports.free()),
                "GLOO_SOCKET_IFNAME", "lo",
                "RANKWIRE_BACKEND", "gloo",
                "RANKWIRE_TIMEOUT", "40s"));
    }

    MixedJob with(String variable, String value) {
        variables.put(variable, value);
        return this;
    }

    /** Keeps the variables of whoever runs the tests from a child. */
    static void isolate(ProcessBuilder builder) {
        builder.environment().keySet().removeIf(name -> name.matches("(RANKWIRE|GLOO|TORCH|TORCHELASTIC|LOCAL)_.*"));
    }

    static List<String> javaCommand(String scenario) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:-UsePerfData",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                JavaRank.class.getName(),
                scenario);
    }

    /** Returns each rank's output, once all have passed and ended. */
    List<String> run(String scenario) throws IOException {
        List<ProcessHandle> processes = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        try {
            for (int rank = 0; rank < layout.length(); rank++) {
                start(rank, scenario, processes);
            }
            Poll.until("the ranks end", () -> processes.stream().noneMatch(ProcessHandle::isAlive));
        } catch (AssertionError hung) {
            // What they have printed says more.
        } finally {
            processes.forEach(ProcessHandle::destroyForcibly);
        }
        StringBuilder report = new StringBuilder(scenario + " failed on " + layout);
        for (int rank = 0; rank < layout.length(); rank++) {
            String output = Files.readString(output(rank));
            outputs.add(output);
            report.append("\n--- rank " + rank + "\n" + output.substring(Math.max(0, output.length() - 3000)));
        }
        if (!outputs.stream().allMatch(output -> output.contains(PASSED))) {
            throw new AssertionError(report);
        }
        return outputs;
    }

    private void start(int rank, String scenario, List<ProcessHandle> processes) throws IOException {
        Path output = Files.createFile(output(rank));
        variables.put("RANK", Integer.toString(rank));
        if (layout.charAt(rank) == 'P') {
            Forker.start(output, scenario, variables).ifPresent(processes::add);
            return;
        }
        ProcessBuilder builder = new ProcessBuilder(javaCommand(scenario))
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        isolate(builder);
        builder.environment().putAll(variables);
        processes.add(builder.start().toHandle());
    }

    private Path output(int rank) {
        return folder.resolve(rank + ".log");
    }
}
