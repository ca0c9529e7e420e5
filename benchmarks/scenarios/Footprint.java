import io.rankwire.*;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** Prints the most memory that an idle rank holds, and with two ranks the garbage of each call by its size. */
public class Footprint {
    public static void main(String[] args) throws IOException, InterruptedException {
        try (ProcessGroup world = Rankwire.init()) {
            world.allToAll(Tensor.zeros(DType.INT32, world.size()), Tensor.zeros(DType.INT32, world.size()));
            Thread.sleep(2000);
            Tensor resident = Tensor.wrap(new long[] {residentKib()});
            world.allReduce(resident, ReduceOp.MAX);
            if (world.rank() == 0) {
                System.out.printf("an idle rank of %d holds %d MiB%n", world.size(), resident.getLong(0) >> 10);
            }
            for (int shift = 16; shift <= 28 && world.size() == 2; shift += 4) {
                int bytes = 1 << shift;
                Tensor t = Tensor.zeros(DType.FLOAT32, bytes / 4);
                long message = garbage(bytes, () -> {
                    if (world.rank() == 0) {
                        world.recv(t, 1);
                    } else {
                        world.send(t, 0);
                    }
                });
                long sum = garbage(bytes, () -> world.allReduce(t, ReduceOp.SUM));
                if (world.rank() == 0) {
                    System.out.printf("%,d KiB: %,d B of garbage per recv, %,d B per allReduce%n", bytes >> 10, message, sum);
                }
            }
        }
    }

    static long residentKib() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    /** Returns what the whole process allocates per call, once as many calls have warmed it up. */
    static long garbage(int bytes, Runnable call) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        int calls = (1 << 30) / bytes;
        long before = 0;
        for (int i = 0; i < 2 * calls; i++) {
            before = i == calls ? threads.getTotalThreadAllocatedBytes() : before;
            call.run();
        }
        return (threads.getTotalThreadAllocatedBytes() - before) / calls;
    }
}
