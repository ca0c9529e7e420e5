package io.rankwire.gloo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.testing.Peers;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** Starts PyTorch ranks through {@code forker.py}, which ends with this JVM. */
final class Forker {
    static final Path SCRIPTS = Path.of(System.getProperty("rankwire.checkout"), "rankwire-gloo/src/test/python");

    private static Process process;

    private Forker() {}

    /** Returns nothing if the rank has ended already. */
    static synchronized Optional<ProcessHandle> start(Path output, String scenario, Map<String, String> variables)
            throws IOException {
        if (process == null) {
            ProcessBuilder builder = new ProcessBuilder(
                            Peers.python().toString(),
                            "-B",
                            SCRIPTS.resolve("forker.py").toString())
                    .redirectError(ProcessBuilder.Redirect.INHERIT);
            MixedJob.isolate(builder);
            process = builder.start();
        }
        Writer commands = process.outputWriter(UTF_8);
        commands.append(output + "\t" + scenario);
        for (Map.Entry<String, String> variable : variables.entrySet()) {
            commands.append("\t" + variable.getKey() + "=" + variable.getValue());
        }
        commands.append('\n').flush();
        String pid = process.inputReader(UTF_8).readLine();
        if (pid == null) {
            throw new IOException("forker.py has ended");
        }
        return ProcessHandle.of(Long.parseLong(pid));
    }
}
