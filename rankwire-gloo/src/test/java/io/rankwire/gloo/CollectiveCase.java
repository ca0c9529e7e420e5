package io.rankwire.gloo;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import io.rankwire.testing.CollectiveTrial;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import java.util.zip.CRC32;

/**
 * One collective that Java and PyTorch ranks both read from a line of a file. Its inputs are cut from a file of noise.
 *
 * @param special whether the noise is mostly NaN, infinities and signed zeros
 */
record CollectiveCase(String kind, DType dtype, boolean special, ReduceOp op, int root, int count) {
    private static final List<String> REDUCTIONS = List.of("allReduce", "reduce", "reduceScatter");
    private static final List<String> MOVES =
            List.of("broadcast", "allGather", "gather", "scatter", "allToAll", "unevenAllToAll", "barrier");
    private static final int[] COUNTS = {0, 1, 2, 3, 7, 11, 64, 1001, 20_011};
    private static final double[] SPECIAL = {Double.NaN, 0.0, -0.0, 1 / 0.0, -1 / 0.0, 1, -1};
    private static final int LARGE = 2_500_003;
    private static final int MAX_RANKS = 5;
    private static final int RANK_STRIDE = 1009;
    private static final int SLACK = 20_000;

    /** Writes the cases and the noise. PyTorch has no collectives on int16 and the 8-bit floats. */
    static int prepare(Path folder) throws IOException {
        SplittableRandom random = new SplittableRandom(5);
        List<CollectiveCase> cases = new ArrayList<>();
        for (DType dtype : DType.values()) {
            if (dtype != DType.INT16 && !dtype.name().startsWith("FLOAT8")) {
                addCases(cases, dtype, random);
                writeNoise(folder, dtype, false, random);
                writeNoise(folder, dtype, true, random);
            }
        }
        for (String kind : List.of("allReduce", "reduce", "broadcast", "reduceScatter", "allGather")) {
            int count = kind.equals("reduceScatter") || kind.equals("allGather") ? LARGE / MAX_RANKS : LARGE;
            cases.add(new CollectiveCase(kind, DType.FLOAT32, false, ReduceOp.SUM, 1, count));
            cases.add(new CollectiveCase(kind, DType.FLOAT32, false, ReduceOp.AVG, 2, count));
        }
        Files.write(
                folder.resolve("cases"),
                cases.stream().map(CollectiveCase::line).toList());
        return cases.size();
    }

    private static void addCases(List<CollectiveCase> cases, DType dtype, SplittableRandom random) {
        for (String kind : dtype.isComplex() ? List.of("broadcast", "allGather") : MOVES) {
            for (int count : new int[] {0, 1, COUNTS[random.nextInt(2, COUNTS.length)]}) {
                cases.add(new CollectiveCase(kind, dtype, false, ReduceOp.SUM, random.nextInt(60), count));
            }
        }
        for (ReduceOp op : ReduceOp.values()) {
            if (!CollectiveTrial.suits(op, dtype) || (dtype.isComplex() && op == ReduceOp.PRODUCT)) {
                continue;
            }
            for (String kind : dtype.isComplex() ? List.of("allReduce") : REDUCTIONS) {
                int count = COUNTS[random.nextInt(COUNTS.length)];
                cases.add(new CollectiveCase(kind, dtype, false, op, random.nextInt(60), count));
            }
            boolean special = dtype.isFloatingPoint() && (op == ReduceOp.MIN || op == ReduceOp.MAX);
            cases.add(new CollectiveCase("allReduce", dtype, special, op, 0, 1001));
        }
    }

    private static void writeNoise(Path folder, DType dtype, boolean special, SplittableRandom random)
            throws IOException {
        int count = SLACK + (dtype == DType.FLOAT32 && !special ? LARGE : MAX_RANKS * COUNTS[COUNTS.length - 1]);
        try (Tensor noise = Tensor.zeros(dtype, count)) {
            for (int i = 0; i < count; i++) {
                if (dtype.isComplex()) {
                    noise.select(0, i).viewAsReal().copyFrom(new double[] {random.nextGaussian(), random.nextGaussian()
                    });
                } else if (dtype.isFloatingPoint()) {
                    noise.setDouble(i, special ? SPECIAL[random.nextInt(SPECIAL.length)] : random.nextGaussian());
                } else {
                    long signed = random.nextLong() >> (Long.SIZE - Byte.SIZE * dtype.byteSize());
                    noise.setLong(i, dtype == DType.BOOL ? signed & 1 : dtype == DType.UINT8 ? signed & 0xFF : signed);
                }
            }
            Files.write(folder.resolve(source(dtype, special)), bytes(noise));
        }
    }

    private static byte[] bytes(Tensor tensor) {
        return tensor.readOnlySegment().toArray(JAVA_BYTE);
    }

    private static String source(DType dtype, boolean special) {
        return dtype + (special ? ".special" : ".plain");
    }

    private String line() {
        return kind + " " + dtype + " " + source(dtype, special) + " " + op + " " + root + " " + count;
    }

    /** Runs all the cases, every other one on wrapped arrays, and prints a checksum of each result. */
    static void runAll(ProcessGroup world, Path folder) throws IOException {
        Map<String, byte[]> sources = new HashMap<>();
        List<String> lines = Files.readAllLines(folder.resolve("cases"));
        for (int number = 0; number < lines.size(); number++) {
            String[] words = lines.get(number).split(" ", -1);
            DType dtype = DType.valueOf(words[1].toUpperCase(Locale.ROOT));
            if (!sources.containsKey(words[2])) {
                sources.put(words[2], Files.readAllBytes(folder.resolve(words[2])));
            }
            int from = (number + RANK_STRIDE * world.rank()) * dtype.byteSize();
            boolean wrapped = number % 2 == 0;
            LongFunction<Tensor> values = count -> {
                byte[] bytes = Arrays.copyOfRange(sources.get(words[2]), from, from + (int) count * dtype.byteSize());
                Tensor heap = Tensor.wrap(MemorySegment.ofArray(bytes), dtype, count);
                return wrapped ? heap : Tensor.zeros(dtype, count).copyFrom(heap);
            };
            int root = Integer.parseInt(words[4]) % world.size();
            var each = new CollectiveCase(
                    words[0], dtype, false, ReduceOp.valueOf(words[3]), root, Integer.parseInt(words[5]));
            CRC32 checksum = new CRC32();
            checksum.update(bytes(each.run(world, values)));
            System.out.println("case " + number + " " + lines.get(number) + " " + checksum.getValue());
        }
    }

    private Tensor run(ProcessGroup world, LongFunction<Tensor> values) {
        int rank = world.rank();
        long all = (long) world.size() * count;
        boolean getsAll =
                kind.equals("allGather") || kind.equals("allToAll") || (kind.equals("gather") && rank == root);
        Tensor t = values.apply(getsAll ? all : count);
        switch (kind) {
            case "broadcast" -> world.broadcast(t, root);
            case "allReduce" -> world.allReduce(t, op);
            case "reduce" -> world.reduce(t, op, root);
            case "reduceScatter" -> world.reduceScatter(t, values.apply(all), op);
            case "scatter" -> world.scatter(t, values.apply(all), root);
            case "barrier" -> world.barrier();
            case "allGather" -> world.allGather(t, values.apply(count));
            case "gather" -> world.gather(t, values.apply(count), root);
            case "allToAll" -> world.allToAll(t, values.apply(all));
            default -> {
                long[] receives = LongStream.range(0, world.size())
                        .map(other -> count * ((2 * other + rank) % 3) / 2)
                        .toArray();
                long[] sends = LongStream.range(0, world.size())
                        .map(other -> count * ((2L * rank + other) % 3) / 2)
                        .toArray();
                t = values.apply(Arrays.stream(receives).sum());
                world.allToAll(t, values.apply(Arrays.stream(sends).sum()), receives, sends);
            }
        }
        return t;
    }
}
