package io.rankwire.testing;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.DType;
import io.rankwire.Device;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * One random collective, checked against a plain reference. Every rank derives the call and all the ranks' inputs from the
 * seed, and picks its own kind of memory.
 */
public final class CollectiveTrial {
    private static final int KINDS = 8;

    private final ProcessGroup group;
    private final UnaryOperator<Tensor> placement;
    private final long seed;
    private final int rank;
    private final int size;
    private final SplittableRandom shared;
    private final SplittableRandom own;
    private final DType dtype;
    private final int count;
    private final int root;
    private final boolean uneven;
    private final boolean inPlace;
    private final List<Runnable> checks = new ArrayList<>();
    private String call = "";
    private boolean roundsEachStep;

    private CollectiveTrial(ProcessGroup group, long seed, int maxCount, UnaryOperator<Tensor> placement) {
        this.placement = placement;
        this.group = group;
        this.seed = seed;
        this.rank = group.rank();
        this.size = group.size();
        this.shared = new SplittableRandom(seed);
        this.own = new SplittableRandom(seed * 31 + rank);
        this.dtype = List.of(DType.values()).get(shared.nextInt(DType.values().length));
        this.count = (int) Math.pow(maxCount + 1, Math.sqrt(shared.nextDouble())) - shared.nextInt(2);
        this.root = shared.nextInt(size);
        this.uneven = shared.nextBoolean();
        this.inPlace = own.nextInt(3) == 0;
    }

    /** Runs trials, up to three at a time, in which a rank's part has up to {@code maxCount} elements. */
    public static void run(ProcessGroup group, long firstSeed, int trials, int maxCount) {
        run(group, firstSeed, trials, maxCount, tensor -> tensor);
    }

    /** Runs trials on what a function makes of each tensor, such as a copy on a GPU. */
    public static void run(
            ProcessGroup group, long firstSeed, int trials, int maxCount, UnaryOperator<Tensor> placement) {
        run(group, firstSeed, trials, maxCount, placement, false);
    }

    /** If it rounds each step, as NCCL does, a sum or an average of floats may be off by as much as that allows. */
    public static void run(
            ProcessGroup group,
            long firstSeed,
            int trials,
            int maxCount,
            UnaryOperator<Tensor> placement,
            boolean roundsEachStep) {
        List<Runnable> pending = new ArrayList<>();
        for (long seed = firstSeed; seed < firstSeed + trials; seed++) {
            CollectiveTrial trial = new CollectiveTrial(group, seed, maxCount, placement);
            trial.roundsEachStep = roundsEachStep;
            Request request = trial.start();
            pending.add(() -> {
                request.await();
                trial.checks.forEach(Runnable::run);
            });
            if (pending.size() > trial.own.nextInt(3)) {
                pending.reversed().forEach(Runnable::run);
                pending.clear();
            }
        }
        pending.forEach(Runnable::run);
    }

    private Request start() {
        return switch (Math.floorMod(seed, KINDS)) {
            case 0 -> broadcast();
            case 1 -> reduce(true);
            case 2 -> reduce(false);
            case 3 -> reduceScatter();
            case 4 -> gather(true);
            case 5 -> gather(false);
            case 6 -> scatter();
            default -> allToAll();
        };
    }

    private Request broadcast() {
        call = "broadcast";
        Tensor t = tensor(values(rank, 0, count));
        expect(t, values(root, 0, count));
        return group.broadcastAsync(t, root);
    }

    private Request reduce(boolean toAll) {
        ReduceOp op = operator();
        call = (toAll ? "allReduce " : "reduce ") + op;
        Tensor t = tensor(values(rank, 0, count));
        if (toAll || rank == root) {
            expectReduced(t, op, 0);
        } else {
            expect(t, values(rank, 0, count));
        }
        return toAll ? group.allReduceAsync(t, op) : group.reduceAsync(t, op, root);
    }

    private Request reduceScatter() {
        ReduceOp op = operator();
        call = "reduceScatter " + op;
        Tensor send = input(joined(part -> values(rank, part, count)), !inPlace);
        Tensor recv = inPlace ? send.slice((long) rank * count, (rank + 1L) * count) : tensor(values(-1, 0, count));
        expectReduced(recv, op, rank);
        return group.reduceScatterAsync(recv, send, op);
    }

    private Request gather(boolean toAll) {
        call = toAll ? "allGather" : "gather";
        long[] counts = counts();
        byte[] mine = values(rank, 0, counts[rank]);
        Tensor recv = toAll || rank == root ? tensor(joined(src -> values(-1, src, counts[src]))) : null;
        Tensor send = recv != null && inPlace ? ownPart(recv, counts).copyFrom(tensor(mine)) : input(mine, true);
        if (recv != null) {
            expect(recv, joined(src -> values(src, 0, counts[src])));
        }
        if (toAll) {
            return uneven ? group.allGatherAsync(recv, send, counts) : group.allGatherAsync(recv, send);
        }
        return uneven
                ? group.gatherAsync(recv, send, rank == root ? counts : null, root)
                : group.gatherAsync(recv, send, root);
    }

    private Request scatter() {
        call = "scatter";
        long[] counts = counts();
        Tensor send = rank == root ? input(joined(dst -> values(root, dst, counts[dst])), true) : null;
        Tensor recv = send != null && inPlace ? ownPart(send, counts) : tensor(values(-1, 0, counts[rank]));
        expect(recv, values(root, rank, counts[rank]));
        return uneven
                ? group.scatterAsync(recv, send, rank == root ? counts : null, root)
                : group.scatterAsync(recv, send, root);
    }

    private Request allToAll() {
        call = "allToAll";
        long[][] counts = IntStream.range(0, size).mapToObj(_ -> counts()).toArray(long[][]::new);
        long[] recvCounts = Arrays.stream(counts).mapToLong(row -> row[rank]).toArray();
        boolean oneTensor = inPlace && !uneven;
        Tensor send = input(joined(dst -> values(rank, dst, counts[rank][dst])), !oneTensor);
        Tensor recv = oneTensor ? send : tensor(joined(src -> values(-1, src, recvCounts[src])));
        expect(recv, joined(src -> values(src, rank, recvCounts[src])));
        return uneven ? group.allToAllAsync(recv, send, recvCounts, counts[rank]) : group.allToAllAsync(recv, send);
    }

    private ReduceOp operator() {
        List<ReduceOp> allowed = Arrays.stream(ReduceOp.values())
                .filter(op -> suits(op, dtype))
                // The reference multiplies only real numbers.
                .filter(op -> !dtype.isComplex() || op != ReduceOp.PRODUCT)
                .toList();
        return allowed.get(shared.nextInt(allowed.size()));
    }

    public static boolean suits(ReduceOp op, DType dtype) {
        return switch (op) {
            case SUM, PRODUCT -> true;
            case MIN, MAX -> !dtype.isComplex();
            case AVG -> hasFractions(dtype);
            case BAND, BOR, BXOR -> !hasFractions(dtype);
        };
    }

    public static boolean hasFractions(DType dtype) {
        return dtype.isFloatingPoint() || dtype.isComplex();
    }

    /** Returns a tensor's floats, of which a complex number has two. */
    private static Tensor floats(Tensor tensor) {
        return tensor.dtype().isComplex() ? tensor.viewAsReal() : tensor;
    }

    private long[] counts() {
        return IntStream.range(0, size)
                .mapToLong(_ -> !uneven ? count : shared.nextInt(4) == 0 ? 0 : shared.nextInt(count + 1))
                .toArray();
    }

    private Tensor ownPart(Tensor whole, long[] counts) {
        long from = Arrays.stream(counts, 0, rank).sum();
        return whole.slice(from, from + counts[rank]);
    }

    /** Floats are such that no order of combining them rounds, so one reference serves every algorithm. */
    private byte[] values(int owner, int part, long length) {
        SplittableRandom random = new SplittableRandom((seed * 1009 + owner) * 1013 + part);
        byte[] bytes = new byte[Math.toIntExact(length * dtype.byteSize())];
        if (hasFractions(dtype)) {
            float[] floats = new float[(int) floats(view(bytes)).count()];
            boolean product = call.endsWith("PRODUCT");
            for (int i = 0; i < floats.length; i++) {
                floats[i] = product
                        ? Math.scalb(random.nextBoolean() ? 1f : -1f, random.nextInt(-1, 2))
                        : random.nextInt(-255, 256);
            }
            floats(view(bytes)).copyFrom(floats);
            return bytes;
        }
        random.nextBytes(bytes);
        for (int i = 0; i < length && dtype == DType.BOOL; i++) {
            bytes[i] &= 1;
        }
        return bytes;
    }

    private byte[] reduced(ReduceOp op, int part) {
        byte[] result = new byte[count * dtype.byteSize()];
        if (hasFractions(dtype)) {
            double[] sums = floats(view(values(0, part, count))).toDoubleArray();
            for (int src = 1; src < size; src++) {
                double[] next = floats(view(values(src, part, count))).toDoubleArray();
                Arrays.setAll(sums, i -> combine(op, sums[i], next[i]));
            }
            Arrays.setAll(sums, i -> op == ReduceOp.AVG ? sums[i] / size : sums[i]);
            floats(view(result)).copyFrom(sums);
            return result;
        }
        long[] sums = view(values(0, part, count)).toLongArray();
        for (int src = 1; src < size; src++) {
            long[] next = view(values(src, part, count)).toLongArray();
            Arrays.setAll(sums, i -> combine(op, sums[i], next[i]));
        }
        for (int i = 0; i < result.length; i++) {
            long sum = sums[i / dtype.byteSize()];
            result[i] = dtype == DType.BOOL ? (byte) (sum == 0 ? 0 : 1) : (byte) (sum >> (8 * (i % dtype.byteSize())));
        }
        return result;
    }

    private static double combine(ReduceOp op, double a, double b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    /** Returns what an operator makes of two integers. {@code AVG} adds. */
    public static long combine(ReduceOp op, long a, long b) {
        return switch (op) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case BAND -> a & b;
            case BOR -> a | b;
            case BXOR -> a ^ b;
            default -> a + b;
        };
    }

    private byte[] joined(IntFunction<byte[]> part) {
        var all = new ByteArrayOutputStream();
        IntStream.range(0, size).mapToObj(part).forEach(all::writeBytes);
        return all.toByteArray();
    }

    private Tensor view(byte[] bytes) {
        return Tensor.wrap(MemorySegment.ofArray(bytes), dtype, bytes.length / dtype.byteSize());
    }

    private Tensor tensor(byte[] bytes) {
        Tensor onHeap = view(bytes.clone());
        return placement.apply(
                own.nextInt(3) == 0
                        ? onHeap
                        : Tensor.zeros(dtype, onHeap.count()).copyFrom(onHeap));
    }

    private Tensor input(byte[] bytes, boolean staysUnchanged) {
        Tensor input = tensor(bytes);
        if (staysUnchanged) {
            expect(input, bytes);
        }
        return input;
    }

    private void expectReduced(Tensor tensor, ReduceOp op, int part) {
        int precisionBits = switch (dtype) {
            case BFLOAT16 -> op == ReduceOp.AVG || op == ReduceOp.SUM ? 8 : 0;
            case FLOAT16 -> op == ReduceOp.AVG || op == ReduceOp.SUM ? 11 : 0;
            case FLOAT32, COMPLEX64 -> op == ReduceOp.AVG ? 24 : 0;
            case FLOAT64, COMPLEX128 -> op == ReduceOp.AVG ? 53 : 0;
            default -> 0;
        };
        if (!roundsEachStep || precisionBits == 0) {
            expect(tensor, reduced(op, part));
            return;
        }
        // Each addition is rounded, and so are the factor, the products and the reference.
        double largest = op == ReduceOp.AVG ? 255 : 255.0 * size;
        double tolerance = Math.scalb((size + 2) * largest, -precisionBits);
        double[] exact = floats(view(reduced(op, part))).toDoubleArray();
        checks.add(() -> {
            double[] found = floats(tensor).toDoubleArray();
            assertThat(IntStream.range(0, exact.length).filter(i -> !(Math.abs(found[i] - exact[i]) <= tolerance)))
                    .as("wrong elements of %s after %s on rank %d of %d, seed %d", tensor, call, rank, size, seed)
                    .isEmpty();
        });
    }

    private void expect(Tensor tensor, byte[] bytes) {
        checks.add(() -> assertThat(Arrays.mismatch(
                        tensor.to(Device.CPU).contiguous().readOnlySegment().toArray(JAVA_BYTE), bytes))
                .as(
                        "first wrong byte of %s after %s on rank %d of %d, root %d, uneven %s, in place %s, seed %d",
                        tensor, call, rank, size, root, uneven, inPlace, seed)
                .isEqualTo(-1));
    }
}
