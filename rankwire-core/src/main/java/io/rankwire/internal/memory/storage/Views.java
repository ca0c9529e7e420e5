package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Makes views of regions. Each method throws {@link IllegalArgumentException} for an argument that does not fit. */
public final class Views {
    private Views() {}

    /** Returns a copy of a region's strides, in elements. */
    public static long[] strides(Region region) {
        long[] given = region.viewStrides();
        if (given != null) {
            return given.clone();
        }
        long[] strides = new long[region.shape().length];
        long stride = 1;
        for (int dimension = strides.length - 1; dimension >= 0; dimension--) {
            strides[dimension] = stride;
            stride *= Math.max(1, region.shape()[dimension]);
        }
        return strides;
    }

    private static Region view(Region base, long skipped, long[] shape, long[] strides) {
        return view(base, base.dtype(), skipped, shape, strides);
    }

    private static Region view(Region base, Datatype dtype, long skipped, long[] shape, long[] strides) {
        base.storage().checkUsable();
        long bytes = Shapes.byteSize(dtype, shape);
        // An empty view must not point beyond the storage.
        long offset = Math.min(base.offset() + skipped * dtype.byteSize(), base.end());
        Layout layout = bytes == 0 ? null : Layout.of(dtype.byteSize(), shape, strides);
        return new Region(base.storage(), offset, bytes, dtype, shape, strides, layout);
    }

    /** Returns a dimension from 0, given one that counts from the last if it is negative. */
    public static int dimension(String call, Region region, int dim) {
        int dimensions = region.shape().length;
        if (dim < -dimensions || dim >= dimensions) {
            throw new IllegalArgumentException(call + ": " + region + " has no dimension " + dim
                    + (dimensions == 0
                            ? "; it is a scalar, so reshape(1) it first"
                            : "; use 0 to " + (dimensions - 1) + ", or -1 for the last"));
        }
        return Math.floorMod(dim, dimensions);
    }

    public static Region narrow(Region region, int dim, long start, long length) {
        int dimension = dimension("narrow", region, dim);
        long[] shape = region.shape().clone();
        if (start < 0 || length < 0 || length > shape[dimension] - start) {
            throw new IllegalArgumentException("narrow(" + dim + ", " + start + ", " + length + ") does not fit "
                    + region + "; the start and the length must be 0 or more, and add up to at most "
                    + shape[dimension]);
        }
        shape[dimension] = length;
        long[] strides = strides(region);
        return view(region, start * strides[dimension], shape, strides);
    }

    public static Region slice(Region region, long from, long to) {
        long[] shape = region.shape();
        if (shape.length == 0) {
            throw new IllegalArgumentException(region + " is a scalar, so it cannot be sliced; reshape(1) it first");
        }
        if (from < 0 || from > to || to > shape[0]) {
            throw new IllegalArgumentException("slice(" + from + ", " + to + ") does not fit " + region
                    + "; it needs 0 <= from <= to <= " + shape[0]);
        }
        if (region.viewStrides() != null) {
            return narrow(region, 0, from, to - from);
        }
        region.storage().checkUsable();
        long rowBytes = shape[0] == 0 ? 0 : region.bytes() / shape[0];
        return new Region(
                region.storage(),
                region.offset() + from * rowBytes,
                (to - from) * rowBytes,
                region.dtype(),
                Shapes.withLength(shape, to - from));
    }

    public static Region select(Region region, int dim, long index) {
        int dimension = dimension("select", region, dim);
        long length = region.shape()[dimension];
        if (index < 0 || index >= length) {
            throw new IllegalArgumentException("select(" + dim + ", " + index + ") does not fit " + region
                    + "; the index must be 0 or more, and less than " + length);
        }
        long[] strides = strides(region);
        return view(
                region, index * strides[dimension], without(region.shape(), dimension), without(strides, dimension));
    }

    private static long[] without(long[] values, int index) {
        long[] rest = Arrays.copyOf(values, values.length - 1);
        System.arraycopy(values, index + 1, rest, index, rest.length - index);
        return rest;
    }

    public static Region transpose(Region region, int a, int b) {
        int one = dimension("transpose", region, a);
        int other = dimension("transpose", region, b);
        return view(region, 0, swapped(region.shape(), one, other), swapped(strides(region), one, other));
    }

    private static long[] swapped(long[] values, int one, int other) {
        long[] swapped = values.clone();
        swapped[one] = values[other];
        swapped[other] = values[one];
        return swapped;
    }

    /** Returns a view of complex numbers with a last dimension for their two parts. */
    public static Region asReal(Region region) {
        if (!region.dtype().isComplex()) {
            throw new IllegalArgumentException("viewAsReal needs a complex tensor, and this is " + region);
        }
        int last = region.shape().length;
        long[] shape = Arrays.copyOf(region.shape(), last + 1);
        long[] strides = Arrays.copyOf(strides(region), last + 1);
        Arrays.setAll(strides, dimension -> dimension == last ? 1 : 2 * strides[dimension]);
        shape[last] = 2;
        return view(region, region.dtype().real(), 0, shape, strides);
    }

    /** Undoes {@link #asReal}. */
    public static Region asComplex(Region region) {
        int last = region.shape().length - 1;
        long[] strides = strides(region);
        boolean fits = (region.dtype() == Datatype.FLOAT32 || region.dtype() == Datatype.FLOAT64)
                && last >= 0
                && region.shape()[last] == 2
                && strides[last] == 1
                && Arrays.stream(strides, 0, last).allMatch(stride -> stride % 2 == 0);
        if (!fits) {
            throw new IllegalArgumentException(
                    "viewAsComplex needs float32 or float64 with a last dimension of 2 adjacent"
                            + " elements and otherwise even strides, and this is " + region + " with the strides "
                            + Arrays.toString(strides));
        }
        return view(
                region,
                region.dtype() == Datatype.FLOAT32 ? Datatype.COMPLEX64 : Datatype.COMPLEX128,
                0,
                Arrays.copyOf(region.shape(), last),
                Arrays.stream(strides, 0, last).map(stride -> stride / 2).toArray());
    }

    /** Returns whether two regions share a byte, of whichever storages. */
    public static boolean overlap(Region one, Region other) {
        Block mine = one.storage().block();
        Block theirs = other.storage().block();
        long shift = theirs.address() - mine.address();
        boolean sameMemory = mine.isOnDevice()
                ? theirs.isOnDevice()
                : mine.memory().asOverlappingSlice(theirs.memory()).isPresent();
        return sameMemory
                && one.bytes() > 0
                && other.bytes() > 0
                && Footprint.overlap(
                        one.offset(),
                        one.end(),
                        one.footprint(),
                        other.offset() + shift,
                        other.end() + shift,
                        other.footprint());
    }

    /** Cuts a dimension into equal parts, and returns a view whose new first dimension counts them. */
    public static Region stack(Region region, int dimension, int parts) {
        long[] shape = region.shape().clone();
        long[] strides = strides(region);
        shape[dimension] /= parts;
        return view(region, 0, prepend(parts, shape), prepend(shape[dimension] * strides[dimension], strides));
    }

    private static long[] prepend(long first, long[] rest) {
        long[] all = new long[rest.length + 1];
        all[0] = first;
        System.arraycopy(rest, 0, all, 1, rest.length);
        return all;
    }

    /** Takes over the arrays. */
    public static Region asStrided(Region region, long[] shape, long[] strides) {
        boolean fits = region.layout() == null
                && shape.length == strides.length
                && Arrays.stream(strides).allMatch(stride -> stride >= 0)
                && (Shapes.byteSize(region.dtype(), shape) == 0 || Layout.nests(shape, strides, region.count()));
        if (!fits) {
            throw new IllegalArgumentException(
                    "asStrided(" + Arrays.toString(shape) + ", " + Arrays.toString(strides)
                            + ") does not fit " + region
                            + "; it needs a contiguous tensor that holds all the elements, and a"
                            + " stride for each dimension that passes over all of the smaller ones, so that no elements overlap");
        }
        return view(region, 0, shape, strides);
    }

    public static Region reshape(Region region, long[] wanted) {
        region.storage().checkUsable();
        Datatype dtype = region.dtype();
        long[] shape = wanted.clone();
        for (int i = 0; i < shape.length; i++) {
            if (shape[i] == -1) {
                shape[i] = 1;
                long others = Shapes.byteSize(dtype, shape);
                shape[i] = others == 0 ? -1 : region.bytes() / others;
                break;
            }
        }
        if (Shapes.byteSize(dtype, shape) != region.bytes()) {
            throw new IllegalArgumentException(region + " has " + region.count()
                    + " elements, so it cannot take the shape " + Arrays.toString(wanted));
        }
        Layout layout = region.layout();
        if (layout == null) {
            return new Region(region.storage(), region.offset(), region.bytes(), dtype, shape);
        }
        long[] strides = layout.stridesFor(dtype.byteSize(), shape);
        if (strides == null) {
            throw new IllegalArgumentException(region + " has the strides " + Arrays.toString(strides(region))
                    + ", so no view of it has the shape " + Arrays.toString(wanted)
                    + "; copy it with contiguous() first");
        }
        return view(region, 0, shape, strides);
    }

    /** Returns a few views that hold a run of a region's elements, in row-major order. */
    static List<Region> cover(Region region, long index, long count) {
        region.checkRun(index, count);
        if (count == 0 || count == region.count()) {
            return count == 0 ? List.of() : List.of(region);
        }
        long row = region.count() / region.shape()[0];
        long inRow = Math.min(count, row - index % row);
        long rows = inRow < row ? 0 : count / row;
        List<Region> views = new ArrayList<>(
                rows > 0
                        ? List.of(narrow(region, 0, index / row, rows))
                        : cover(select(region, 0, index / row), index % row, inRow));
        long taken = rows > 0 ? rows * row : inRow;
        views.addAll(cover(region, index + taken, count - taken));
        return views;
    }
}
