package io.rankwire.cli.bench;

import io.rankwire.ProcessGroup;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Locale;

/** What a reader needs to know of the job that was measured. All but the ranks is as rank 0 sees it. */
record Setup(
        String version,
        String java,
        List<String> jvmOptions,
        String system,
        int cores,
        int ranks,
        String backend,
        String transport,
        String data,
        double warmUpSeconds,
        double seconds) {
    static Setup of(ProcessGroup world, BenchOptions options) {
        return new Setup(
                String.valueOf(Setup.class.getPackage().getImplementationVersion()),
                Runtime.version().toString(),
                ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                        // Properties may hold secrets, and reports get passed around.
                        .filter(option -> !option.startsWith("-D"))
                        .toList(),
                System.getProperty("os.name") + " " + System.getProperty("os.arch"),
                Runtime.getRuntime().availableProcessors(),
                world.size(),
                variable("RANKWIRE_BACKEND", "rankwire"),
                variable("RANKWIRE_TRANSPORT", "auto"),
                options.isFresh() ? "fresh" : "unchanged",
                options.warmUpSeconds,
                options.seconds);
    }

    private static String variable(String name, String otherwise) {
        String value = System.getenv(name);
        return value == null || value.isBlank() ? otherwise : value.strip().toLowerCase(Locale.ROOT);
    }

    String summary() {
        return "Rankwire " + version + ": " + ranks + " ranks, backend " + backend + ", transport " + transport + ", "
                + data + " data; " + system + ", " + cores + (cores == 1 ? " core" : " cores") + ", Java " + java;
    }
}
