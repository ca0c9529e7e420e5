package io.rankwire.cli.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.sun.management.OperatingSystemMXBean;
import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.cli.launch.job.ClassPath;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;

/** The program that each rank of a benchmark runs. Rank 0 tells of progress on stderr, and writes the reports. */
public final class BenchRank {
    private final ProcessGroup world;
    private final BenchOptions options;
    private final Device device;

    private BenchRank(ProcessGroup world, BenchOptions options) {
        this.world = world;
        this.options = options;
        try {
            this.device = Device.of(options.device, world);
        } catch (RankwireException | IllegalArgumentException e) {
            throw new BenchException(
                    "rank " + world.rank() + ": --device " + options.device + ": " + e.getMessage(), e);
        }
    }

    /** Returns what this program needs besides the library. */
    public static ClassPath classPath() {
        return Stream.of(BenchRank.class, CommandLine.class, Histogram.class, JsonFactory.class)
                .map(ClassPath::holding)
                .reduce(ClassPath::then)
                .orElseThrow();
    }

    /** Takes the flags of {@link BenchOptions}. */
    public static void main(String[] args) {
        BenchOptions options = new BenchOptions();
        new CommandLine(options).setExpandAtFiles(false).parseArgs(args);
        boolean succeeded = false;
        try (ProcessGroup world = Rankwire.init()) {
            succeeded = new BenchRank(world, options).run();
        } catch (BenchException e) {
            System.err.println("rankwire: " + e.getMessage());
        }
        if (!succeeded) {
            System.exit(CommandLine.ExitCode.USAGE);
        }
    }

    /** Returns whether every report was written. */
    private boolean run() {
        List<Case> cases = options.cases(world.size());
        cases.forEach(this::checkRoom);
        Map<Format, Path> files = world.rank() == 0 ? options.files() : Map.of();
        Stopwatch stopwatch = new Stopwatch(world, options.warmUpSeconds, options.seconds);
        Progress progress = new Progress(cases.size());
        Results results = new Results(Setup.of(world, options), files);
        if (world.rank() == 0) {
            // What was measured before a failure or a signal is worth keeping.
            Runtime.getRuntime().addShutdownHook(new Thread(results::publish, "rankwire-bench-results"));
        }
        try {
            for (Case subject : cases) {
                Measurement measurement = measure(subject, stopwatch);
                if (world.rank() == 0) {
                    results.add(measurement);
                    System.err.println(progress.after(measurement));
                }
            }
            return results.publish();
        } finally {
            results.publish();
        }
    }

    /** A rank has up to two tensors of a case's size. Allocating more than there is could get any process killed. */
    private void checkRoom(Case subject) {
        long needed = 2 * subject.bytes();
        long machine =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        String problem = "rank " + world.rank() + ": " + subject + " needs " + (needed >> 20) + " MiB per rank, but ";
        if (subject.memory() != Memory.CUDA && needed > machine / (world.localRank() + 1)) {
            throw new BenchException(
                    problem + "the machine has " + (machine >> 20) + " MiB for all; use smaller sizes");
        }
        long heap = Runtime.getRuntime().maxMemory();
        if (subject.memory() == Memory.WRAPPED && needed > heap * 2 / 3) {
            throw new BenchException(problem + "the heap holds " + (heap >> 20) + " MiB; add -J-Xmx"
                    + ((2 * needed) >> 20) + "m, or use --memory allocated");
        }
    }

    private Measurement measure(Case subject, Stopwatch stopwatch) {
        try (CaseTensors tensors = new CaseTensors(subject, world.rank(), device, options.isFresh())) {
            Runnable step = Steps.of(world, subject, tensors);
            Measurement measurement = stopwatch.measure(subject, step);
            tensors.check(step);
            // A figure counts only once every rank has found its result right.
            world.barrier();
            return measurement;
        }
    }
}
