package io.rankwire.cli.bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What to measure, and where to write it. The command checks these flags, and each rank reads them again. */
public final class BenchOptions {
    private static final double MAX_SECONDS = 3600;

    @Parameters(
            paramLabel = "CASE[:SIZES]",
            description = "pingpong (or latency), oneway (bandwidth), exchange, window (rate), barrier, allreduce,"
                    + " broadcast, reduce, allgather, gather, scatter, reducescatter, alltoall; or messages,"
                    + " collectives or all (default).")
    List<String> cases = new ArrayList<>();

    @Option(
            names = "--sizes",
            paramLabel = "SIZES",
            description = "Bytes, as in 4,1000,64KiB or 4..256MiB. A range goes up by doubling.")
    @Nullable
    String sizes;

    @Option(names = "--odd", description = "Add an odd number of elements between each two sizes of a range.")
    boolean odd;

    @Option(
            names = "--memory",
            paramLabel = "M",
            split = ",",
            description = "allocated (tensors), wrapped (arrays) or both, with a comma (default).")
    List<String> memories = new ArrayList<>();

    String device = "cpu";

    @Option(names = "--unchanged", description = "Do not write the inputs and read the outputs between calls.")
    boolean unchanged;

    @Option(names = "--warm-up", paramLabel = "SECONDS", description = "Untimed running per case (default 1).")
    double warmUpSeconds = 1;

    @Option(names = "--time", paramLabel = "SECONDS", description = "Timed running per case (default 0.3).")
    double seconds = 0.3;

    @Option(names = "--csv", paramLabel = "FILE", description = "Also write the results as CSV.")
    @Nullable
    Path csv;

    @Option(names = "--json", paramLabel = "FILE", description = "Also write them as JSON, with the set-up.")
    @Nullable
    Path json;

    @Option(names = "--svg", paramLabel = "FILE", description = "Also draw them as a chart.")
    @Nullable
    Path svg;

    @Option(
            names = "--device",
            paramLabel = "D",
            description = "cpu (default), cuda for each rank's own GPU, or cuda:N.")
    void setDevice(String text) {
        device = text.strip().toLowerCase(Locale.ROOT);
    }

    /** Returns whether each step touches its tensors, which the host cannot do on a GPU. */
    boolean isFresh() {
        return !unchanged && device.equals("cpu");
    }

    /** Throws for any mistake that shows before the ranks have met. */
    public void check() {
        checkSeconds("--warm-up", warmUpSeconds);
        checkSeconds("--time", seconds);
        if (odd && Stream.concat(cases.stream(), Stream.ofNullable(sizes)).noneMatch(word -> word.contains(".."))) {
            throw new BenchException("--odd adds sizes to a range, but none is given; add one, as in --sizes 4..1MiB");
        }
        if (!device.matches("cpu|cuda(:[0-9]+)?")) {
            throw new BenchException("unknown device '" + device + "'; use cpu, cuda, or cuda:N such as cuda:0");
        }
        if (!device.equals("cpu") && !memories.isEmpty()) {
            throw new BenchException(
                    "--memory chooses among the kinds of host memory; leave it out with --device " + device);
        }
        if (sizes != null) {
            Sizes.parse(sizes, odd);
        }
        cases(2);
    }

    /** Throws for the mistakes that depend on the job, or on the host of rank 0. */
    public void checkFor(int ranks, boolean hasRankZero) {
        if (ranks < 2) {
            throw new BenchException("one rank has nobody to talk to; use -n 2 or more");
        }
        if (hasRankZero) {
            files();
        }
    }

    private static void checkSeconds(String flag, double value) {
        if (!(value >= 0 && value <= MAX_SECONDS)) {
            throw new BenchException(
                    flag + " " + value + " is out of range; use 0 to " + (int) MAX_SECONDS + " seconds");
        }
    }

    /** Returns the cases in the order of running: by memory, then as named, then by size. */
    List<Case> cases(int ranks) {
        List<Case> all = new ArrayList<>();
        for (Memory memory : chosenMemories()) {
            for (String word : cases.isEmpty() ? List.of("all") : cases) {
                String[] parts = word.split(":", 2);
                String given = parts.length > 1 ? parts[1] : sizes;
                for (String name : parts[0].split(",", -1)) {
                    for (Operation operation : Operation.named(name.strip())) {
                        for (long bytes : Sizes.parse(given != null ? given : operation.defaultSizes, odd)) {
                            all.add(Case.of(operation, memory, bytes, ranks));
                        }
                    }
                }
            }
        }
        return all.stream().distinct().toList();
    }

    private List<Memory> chosenMemories() {
        if (!device.equals("cpu")) {
            return List.of(Memory.CUDA);
        }
        return memories.isEmpty()
                ? Memory.ON_HOST
                : memories.stream().map(Memory::named).toList();
    }

    /** Returns the files to write. It throws now for one that could not be written after the run. */
    Map<Format, Path> files() {
        Map<Format, Path> files = new EnumMap<>(Format.class);
        Stream.ofNullable(csv).forEach(file -> files.put(Format.CSV, file));
        Stream.ofNullable(json).forEach(file -> files.put(Format.JSON, file));
        Stream.ofNullable(svg).forEach(file -> files.put(Format.SVG, file));
        Set<Path> seen = new HashSet<>();
        files.forEach((format, file) -> {
            Path whole = file.toAbsolutePath().normalize();
            Path folder = whole.getParent();
            String named = "--" + format + " " + file;
            if (folder == null || Files.isDirectory(whole)) {
                throw new BenchException(named + " is a folder; name a file");
            }
            if (!Files.isDirectory(folder)) {
                throw new BenchException(named + " is in " + folder + ", which is no folder; create it first");
            }
            if (!Files.isWritable(Files.exists(whole) ? whole : folder)) {
                throw new BenchException(named + " cannot be written; choose another place");
            }
            if (!seen.add(whole)) {
                throw new BenchException(named + " is named twice; give each format its own file");
            }
        });
        return files;
    }
}
