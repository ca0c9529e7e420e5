package io.rankwire.testing;

import io.rankwire.Tensor;
import java.util.Arrays;
import java.util.BitSet;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * A random strided view, and where in its base each of its elements lies. The places are worked out here, element by element, so
 * they are a reference for the library.
 */
@SuppressWarnings("ArrayRecordComponent")
public record RandomView(Tensor view, int[] places) {
    /** Narrows, selects and transposes a contiguous tensor a few times. */
    public static RandomView of(Tensor base, SplittableRandom random) {
        RandomView made =
                new RandomView(base, IntStream.range(0, (int) base.count()).toArray());
        for (int steps = random.nextInt(1, 5); steps > 0 && made.view.shape().length > 0; steps--) {
            made = made.step(random);
        }
        return made;
    }

    private RandomView step(SplittableRandom random) {
        long[] shape = view.shape();
        int dim = random.nextInt(shape.length);
        int other = random.nextInt(shape.length);
        long start = random.nextLong(shape[dim]);
        int kind = random.nextInt(5);
        if (kind < 2) {
            long[] strides = rowMajor(shape);
            long swapped = strides[dim];
            strides[dim] = strides[other];
            strides[other] = swapped;
            Tensor transposed = view.transpose(dim, other - shape.length);
            return new RandomView(transposed, pick(0, transposed.shape(), strides));
        }
        long[] strides = rowMajor(shape);
        shape[dim] = kind == 2 ? 1 : random.nextLong(shape[dim] - start) + 1;
        return new RandomView(
                kind == 2 ? view.select(dim, start) : view.narrow(dim, start, shape[dim]),
                pick(start * strides[dim], shape, strides));
    }

    private static long[] rowMajor(long[] shape) {
        return IntStream.range(0, shape.length)
                .mapToLong(dim -> Arrays.stream(shape, dim + 1, shape.length).reduce(1, (a, b) -> a * b))
                .toArray();
    }

    private int[] pick(long first, long[] shape, long[] strides) {
        int[] picked = new int[(int) Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        Arrays.setAll(picked, index -> {
            long at = first;
            long rest = index;
            for (int dim = shape.length - 1; dim >= 0; dim--) {
                at += rest % shape[dim] * strides[dim];
                rest /= shape[dim];
            }
            return places[(int) at];
        });
        return picked;
    }

    /** Returns the values that the view has, given those of its base. */
    public int[] valuesIn(int[] base) {
        return Arrays.stream(places).map(place -> base[place]).toArray();
    }

    /** Returns the values that the base has once the view has been given some. */
    public int[] baseAfter(int[] base, int[] values) {
        int[] after = base.clone();
        for (int i = 0; i < places.length; i++) {
            after[places[i]] = values[i];
        }
        return after;
    }

    public boolean overlaps(RandomView other) {
        BitSet own = new BitSet();
        Arrays.stream(places).forEach(own::set);
        return Arrays.stream(other.places).anyMatch(own::get);
    }
}
