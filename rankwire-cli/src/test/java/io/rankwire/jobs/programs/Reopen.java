package io.rankwire.jobs.programs;

import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Opens and closes a world 200 times, and prints what the process holds after the first few times and at the end. */
public final class Reopen {
    private static final int WARM_UP = 5;
    private static final int TIMES = 200;

    private Reopen() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        for (int time = 1; time <= TIMES; time++) {
            try (ProcessGroup world = Rankwire.init()) {
                // A world that ends at once lets a fast rank reach the next start-up while others are in this one.
                if (time % 2 == 1) {
                    Checked.talk(world);
                }
            }
            if (time == WARM_UP || time == TIMES) {
                printHoldings();
            }
        }
    }

    private static void printHoldings() throws IOException, InterruptedException {
        // The JDK closes a socket that a virtual thread was reading only once that thread has run again.
        Thread.sleep(500);
        List<String> threads = Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .filter(name -> !name.startsWith("ForkJoinPool"))
                .sorted()
                .toList();
        List<String> mappings = Files.readAllLines(Path.of("/proc/self/maps"));
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            System.out.println("threads " + threads + ", descriptors " + descriptors.count() + ", shared mappings "
                    + mappings.stream().filter(line -> line.contains(" rw-s ")).count() + "; mappings "
                    + mappings.size());
        }
    }
}
