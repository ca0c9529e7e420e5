package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** Two ranks in a container. The argument is the file that says how much of its memory is in use, which rank 1 writes. */
public final class Squeezed {
    private static final int[] COUNTS = {1_000, 20_000, 100_000, 2_000_000};

    private Squeezed() {}

    public static void main(String[] args) throws IOException {
        try (ProcessGroup world = Rankwire.init()) {
            if (world.rank() == 0) {
                world.barrier();
                for (int count : COUNTS) {
                    int[] values = new int[count];
                    Arrays.fill(values, count);
                    world.isend(Tensor.wrap(values), 1);
                }
                world.barrier();
                return;
            }
            for (int tile = 0; tile < 64; tile++) {
                Tensor.full(DType.INT8, 1, 16 << 20);
            }
            show("VmHWM");
            Stream.generate(() -> Tensor.zeros(DType.INT8, 16 << 10))
                    .limit(4096)
                    .toList()
                    .forEach(Tensor::close);

            Files.writeString(Path.of(args[0]), Long.toString(1L << 40));
            try {
                Tensor.zeros(DType.INT8, 100 << 20);
            } catch (OutOfMemoryError refused) {
                System.out.println(refused.getMessage());
            }
            show("RssShmem");
            world.barrier();
            world.barrier();
            for (int count : COUNTS) {
                Tensor tensor = Tensor.wrap(new int[count]);
                world.recv(tensor, 0);
                Checked.expect(tensor, count);
            }
            System.out.println("received all");
        }
    }

    private static void show(String figure) throws IOException {
        Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(figure))
                .forEach(System.out::println);
    }
}
