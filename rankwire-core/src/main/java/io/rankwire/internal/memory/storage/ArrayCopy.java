package io.rankwire.internal.memory.storage;

import io.rankwire.internal.os.MissingPages;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Copies between a tensor and a wrapped array, or a tensor of another dtype. Arrays of bytes and shorts carry bits; the others carry values. */
public final class ArrayCopy {
    private ArrayCopy() {}

    public static void toTensor(Region array, int arrayIndex, Region tensor, long flatIndex, int length) {
        Datatype arrayType = elementType(array, tensor);
        if (tensor.layout() != null) {
            array.checkRun(arrayIndex, length);
            throughPacked(array, arrayIndex, tensor, flatIndex, length, true);
            return;
        }
        try (Access from = array.read(arrayIndex, length);
                Access to = tensor.write(flatIndex, length)) {
            copy(from, arrayType, to, tensor.dtype(), length);
            to.overwritten();
        }
    }

    public static void toArray(Region tensor, long flatIndex, Region array, int arrayIndex, int length) {
        Datatype arrayType = elementType(array, tensor);
        if (tensor.layout() != null) {
            array.checkRun(arrayIndex, length);
            throughPacked(array, arrayIndex, tensor, flatIndex, length, false);
            return;
        }
        try (Access to = array.write(arrayIndex, length);
                Access from = tensor.read(flatIndex, length)) {
            copy(from, tensor.dtype(), to, arrayType, length);
        }
    }

    /** Converts all of a contiguous tensor into another of as many elements. */
    public static void convert(Region source, Region target) {
        Datatype fromType = source.dtype();
        Datatype toType = target.dtype();
        try (Access from = source.read(0, source.count());
                Access to = target.write(0, target.count())) {
            if (fromType.isComplex() && toType.isComplex()) {
                copy(from, fromType.real(), to, toType.real(), 2 * source.count());
            } else {
                copy(from, fromType, to, toType, source.count());
            }
            to.overwritten();
        }
    }

    /** Copies to or from a strided tensor by way of a contiguous one. */
    private static void throughPacked(
            Region array, int arrayIndex, Region tensor, long flatIndex, int length, boolean toTensor) {
        List<Region> views = Views.cover(tensor, flatIndex, length);
        Region packed = Region.allocate(tensor.dtype(), new long[] {length});
        try {
            if (toTensor) {
                toTensor(array, arrayIndex, packed, 0, length);
            }
            long done = 0;
            for (Region view : views) {
                Region part = Views.slice(packed, done, done + view.count());
                (toTensor ? view : part).copyFrom(toTensor ? part : view);
                done += view.count();
            }
            if (!toTensor) {
                toArray(packed, 0, array, arrayIndex, length);
            }
        } finally {
            packed.storage().close();
        }
    }

    private static Datatype elementType(Region array, Region tensor) {
        int width = array.dtype().byteSize();
        if (width > Short.BYTES) {
            return array.dtype();
        }
        if (width != tensor.dtype().byteSize()) {
            throw new IllegalArgumentException("an array of " + (width == 1 ? "bytes" : "shorts") + " cannot hold the "
                    + "elements of " + tensor + "; use a float, double, int or long array, or the tensor's segment");
        }
        return tensor.dtype();
    }

    private static void copy(Access from, Datatype fromType, Access to, Datatype toType, long length) {
        if (fromType == toType) {
            MemorySegment.copy(from.memory(), from.offset(), to.memory(), to.offset(), from.bytes());
            MissingPages.report();
            return;
        }
        if (!toType.real().isFloatingPoint()) {
            // A value out of range must be refused before the first element is written.
            for (long i = 0; i < length; i++) {
                convert(from, i, fromType, toType);
            }
        }
        for (long i = 0; i < length; i++) {
            Elements.setBits(
                    to.memory(), to.offset() + i * toType.byteSize(), toType, convert(from, i, fromType, toType));
        }
    }

    private static long convert(Access from, long index, Datatype fromType, Datatype toType) {
        long offset = from.offset() + index * fromType.byteSize();
        if (fromType.isComplex()
                && toType == Datatype.BOOL
                && Elements.getDouble(from.memory(), offset + fromType.real().byteSize(), fromType.real()) != 0) {
            return 1;
        }
        return fromType.real().isFloatingPoint()
                ? Elements.bitsOfDouble(Elements.getDouble(from.memory(), offset, fromType), toType)
                : Elements.bitsOfLong(Elements.getLong(from.memory(), offset, fromType), toType);
    }
}
