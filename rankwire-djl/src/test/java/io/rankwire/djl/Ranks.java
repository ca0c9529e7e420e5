package io.rankwire.djl;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Runs a program as one process per rank. */
final class Ranks {
    /** The code with which rank 0 ends in order to be replaced. */
    static final int CRASH = 9;

    private Ranks() {}

    /** Returns what each rank printed, once all have succeeded. The program is a class or a source file. */
    static List<String> run(int ranks, Path folder, String... program) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(
                System.getProperty("java.home") + "/bin/java",
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-Dai.djl.offline=true",
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(List.of(program));
        Files.createDirectories(folder);
        List<ProcessBuilder> builders = new ArrayList<>();
        List<Process> processes = new ArrayList<>();
        try {
            for (int rank = 0; rank < ranks; rank++) {
                ProcessBuilder builder = new ProcessBuilder(command)
                        .redirectOutput(folder.resolve("out-" + rank).toFile())
                        .redirectError(folder.resolve("err-" + rank).toFile());
                builder.environment()
                        .putAll(Map.of(
                                "RANK", Integer.toString(rank),
                                "WORLD_SIZE", Integer.toString(ranks),
                                "RANKWIRE_INIT_METHOD",
                                        folder.resolve("store").toUri().toString()));
                builders.add(builder);
                processes.add(builder.start());
            }
            if (processes.getFirst().waitFor() == CRASH) {
                processes.set(0, builders.getFirst().start());
            }
            List<String> outputs = new ArrayList<>();
            for (int rank = 0; rank < ranks; rank++) {
                assertThat(processes.get(rank).waitFor())
                        .as(Files.readString(folder.resolve("err-" + rank)))
                        .isZero();
                outputs.add(Files.readString(folder.resolve("out-" + rank)).strip());
            }
            return outputs;
        } finally {
            processes.forEach(Process::destroyForcibly);
        }
    }
}
