package io.rankwire;

import io.rankwire.internal.memory.ArrayCopy;
import io.rankwire.internal.memory.Elements;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.memory.Shapes;
import io.rankwire.internal.memory.Storage;
import io.rankwire.internal.memory.TensorText;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Elements of one {@link DType}, contiguous and in row-major order, that ranks can send and receive.
 *
 * <p>A tensor guards itself against operations in flight: reading waits for a pending receive into the same bytes, and
 * writing waits for pending sends too. Disjoint slices are independent. If a receive failed midway, reading its bytes
 * throws its error until they are overwritten. What is done through a segment already handed out, a wrapped array or a
 * second {@code wrap} of the same memory cannot be guarded.
 *
 * <p>Tensors from {@link #zeros} and {@link #full} live outside the Java heap, where ranks on the same host can copy
 * them directly, so they travel fastest. {@link #close} frees one early; otherwise the garbage collector does.
 *
 * <p>Values convert to the dtype as in PyTorch: floats round to the nearest, and integers drop the fraction and refuse
 * what is out of their range.
 */
public final class Tensor implements AutoCloseable {
    private final Region region;
    private final boolean isView;
    private volatile boolean closed;

    Tensor(Region region, boolean isView) {
        this.region = region;
        this.isView = isView;
    }

    /** Allocates a tensor of zeros. An empty shape makes a scalar. */
    public static Tensor zeros(DType dtype, long... shape) {
        long[] own = Arguments.present(shape, "the shape").clone();
        long bytes = Shapes.byteSize(Arguments.present(dtype, "the dtype"), own);
        return new Tensor(new Region(Storage.zeros(bytes), 0, bytes, dtype, own), false);
    }

    /** Allocates a tensor with every element set to a value. */
    public static Tensor full(DType dtype, double value, long... shape) {
        return zeros(dtype, shape).fill(value);
    }

    /** Wraps an array, without a copy, as a one-dimensional {@link DType#FLOAT32} tensor. */
    public static Tensor wrap(float[] values) {
        return wrap(MemorySegment.ofArray(Arguments.present(values, "the array")), DType.FLOAT32, values.length);
    }

    /** Wraps an array, without a copy, as a one-dimensional {@link DType#FLOAT64} tensor. */
    public static Tensor wrap(double[] values) {
        return wrap(MemorySegment.ofArray(Arguments.present(values, "the array")), DType.FLOAT64, values.length);
    }

    /** Wraps an array, without a copy, as a one-dimensional {@link DType#INT32} tensor. */
    public static Tensor wrap(int[] values) {
        return wrap(MemorySegment.ofArray(Arguments.present(values, "the array")), DType.INT32, values.length);
    }

    /** Wraps an array, without a copy, as a one-dimensional {@link DType#INT64} tensor. */
    public static Tensor wrap(long[] values) {
        return wrap(MemorySegment.ofArray(Arguments.present(values, "the array")), DType.INT64, values.length);
    }

    /** Wraps an array, without a copy, as a one-dimensional {@link DType#INT16} tensor. */
    public static Tensor wrap(short[] values) {
        return wrap(MemorySegment.ofArray(Arguments.present(values, "the array")), DType.INT16, values.length);
    }

    /** Wraps an array, without a copy, as a one-dimensional {@link DType#INT8} tensor. */
    public static Tensor wrap(byte[] values) {
        return wrap(MemorySegment.ofArray(Arguments.present(values, "the array")), DType.INT8, values.length);
    }

    /**
     * Wraps memory of exactly the shape's size, without a copy. The caller still owns it; closing its arena during a
     * transfer fails that transfer.
     */
    public static Tensor wrap(MemorySegment memory, DType dtype, long... shape) {
        long[] own = Arguments.present(shape, "the shape").clone();
        long bytes = Shapes.byteSize(Arguments.present(dtype, "the dtype"), own);
        if (Arguments.present(memory, "the memory").byteSize() != bytes) {
            throw new IllegalArgumentException(Shapes.describe(dtype, own) + " takes " + bytes
                    + " bytes, but the memory has " + memory.byteSize() + "; correct the shape or wrap a slice");
        }
        return new Tensor(new Region(Storage.wrap(memory), 0, bytes, dtype, own), false);
    }

    /** Wraps a buffer's remaining bytes, without a copy. The buffer must be in native byte order. */
    public static Tensor wrap(ByteBuffer buffer, DType dtype, long... shape) {
        ByteOrder order = Arguments.present(buffer, "the buffer").order();
        if (order != ByteOrder.nativeOrder()
                && Arguments.present(dtype, "the dtype").byteSize() > 1) {
            throw new IllegalArgumentException("the buffer is " + order + ", but tensors are " + ByteOrder.nativeOrder()
                    + "; call order(ByteOrder.nativeOrder()) before filling it");
        }
        return wrap(MemorySegment.ofBuffer(buffer), dtype, shape);
    }

    /** Returns the type of the elements. */
    public DType dtype() {
        return region.dtype();
    }

    /** Returns a copy of the shape. */
    public long[] shape() {
        return region.shape().clone();
    }

    /** Returns the number of elements. */
    public long count() {
        return region.count();
    }

    /** Returns the size of the elements in bytes. */
    public long byteSize() {
        return region.bytes();
    }

    /** Returns a view of the same elements in another shape. One dimension may be -1, and is then worked out. */
    public Tensor reshape(long... shape) {
        return new Tensor(region().reshape(Arguments.present(shape, "the shape")), true);
    }

    /** Returns a view of the first dimension from {@code from} up to, but not including, {@code to}. */
    public Tensor slice(long from, long to) {
        return new Tensor(region().slice(from, to), true);
    }

    /** Reads one element, counted in row-major order. */
    public double getDouble(long flatIndex) {
        try (var access = region().read(flatIndex, 1)) {
            return Elements.getDouble(access.memory(), access.offset(), dtype());
        }
    }

    /** Reads one element, counted in row-major order. This is exact for all integer types. */
    public long getLong(long flatIndex) {
        try (var access = region().read(flatIndex, 1)) {
            return Elements.getLong(access.memory(), access.offset(), dtype());
        }
    }

    /** Writes one element, counted in row-major order. */
    public void setDouble(long flatIndex, double value) {
        fillBits(flatIndex, 1, Elements.bitsOfDouble(value, dtype()));
    }

    /** Writes one element, counted in row-major order. This is exact for all integer types. */
    public void setLong(long flatIndex, long value) {
        fillBits(flatIndex, 1, Elements.bitsOfLong(value, dtype()));
    }

    /** Sets every element to a value, and returns this tensor. */
    public Tensor fill(double value) {
        fillBits(0, count(), Elements.bitsOfDouble(value, dtype()));
        return this;
    }

    private void fillBits(long flatIndex, long count, long bits) {
        try (var access = region().write(flatIndex, count)) {
            Elements.fill(access.memory(), access.offset(), count, dtype(), bits);
            access.overwritten();
        }
    }

    /** Copies in a tensor that a message could be received from: of the same dtype and a fitting shape. Returns this. */
    public Tensor copyFrom(Tensor other) {
        region().copyFrom(Arguments.present(other, "the tensor").region());
        return this;
    }

    /** Copies in all the elements, converting them. Returns this tensor. */
    public Tensor copyFrom(float[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, converting them. Returns this tensor. */
    public Tensor copyFrom(float[] source, int sourceOffset, long flatIndex, int length) {
        ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length);
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, float[] target, int targetOffset, int length) {
        ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length);
    }

    /** Copies out all the elements, converting them. */
    public float[] toFloatArray() {
        float[] values = new float[arrayLength()];
        copyTo(0, values, 0, values.length);
        return values;
    }

    /** Copies in all the elements, converting them. Returns this tensor. */
    public Tensor copyFrom(double[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, converting them. Returns this tensor. */
    public Tensor copyFrom(double[] source, int sourceOffset, long flatIndex, int length) {
        ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length);
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, double[] target, int targetOffset, int length) {
        ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length);
    }

    /** Copies out all the elements, converting them. */
    public double[] toDoubleArray() {
        double[] values = new double[arrayLength()];
        copyTo(0, values, 0, values.length);
        return values;
    }

    /** Copies in all the elements, converting them. Returns this tensor. */
    public Tensor copyFrom(int[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, converting them. Returns this tensor. */
    public Tensor copyFrom(int[] source, int sourceOffset, long flatIndex, int length) {
        ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length);
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, int[] target, int targetOffset, int length) {
        ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length);
    }

    /** Copies out all the elements, converting them. */
    public int[] toIntArray() {
        int[] values = new int[arrayLength()];
        copyTo(0, values, 0, values.length);
        return values;
    }

    /** Copies in all the elements, converting them. Returns this tensor. */
    public Tensor copyFrom(long[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, converting them. Returns this tensor. */
    public Tensor copyFrom(long[] source, int sourceOffset, long flatIndex, int length) {
        ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length);
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, long[] target, int targetOffset, int length) {
        ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length);
    }

    /** Copies out all the elements, converting them. */
    public long[] toLongArray() {
        long[] values = new long[arrayLength()];
        copyTo(0, values, 0, values.length);
        return values;
    }

    /** Copies in all the elements, bit for bit; the dtype must be 16 bits wide. Returns this tensor. */
    public Tensor copyFrom(short[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, bit for bit; the dtype must be 16 bits wide. Returns this tensor. */
    public Tensor copyFrom(short[] source, int sourceOffset, long flatIndex, int length) {
        ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length);
        return this;
    }

    /** Copies out {@code length} elements, bit for bit; the dtype must be 16 bits wide. */
    public void copyTo(long flatIndex, short[] target, int targetOffset, int length) {
        ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length);
    }

    /** Copies out all the elements, bit for bit; the dtype must be 16 bits wide. */
    public short[] toShortArray() {
        short[] values = new short[arrayLength()];
        copyTo(0, values, 0, values.length);
        return values;
    }

    /** Copies in all the elements, bit for bit; the dtype must be 8 bits wide. Returns this tensor. */
    public Tensor copyFrom(byte[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, bit for bit; the dtype must be 8 bits wide. Returns this tensor. */
    public Tensor copyFrom(byte[] source, int sourceOffset, long flatIndex, int length) {
        ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length);
        return this;
    }

    /** Copies out {@code length} elements, bit for bit; the dtype must be 8 bits wide. */
    public void copyTo(long flatIndex, byte[] target, int targetOffset, int length) {
        ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length);
    }

    /** Copies out all the elements, bit for bit; the dtype must be 8 bits wide. */
    public byte[] toByteArray() {
        byte[] values = new byte[arrayLength()];
        copyTo(0, values, 0, values.length);
        return values;
    }

    private int wholeLength(int length) {
        if (length != count()) {
            throw new IllegalArgumentException("the array has " + length + " elements, but " + region + " has "
                    + count() + "; to copy a part, give offsets and a length");
        }
        return length;
    }

    private int arrayLength() {
        if (count() > Integer.MAX_VALUE - 8) {
            throw new IllegalArgumentException(region + " does not fit in an array; copy it in parts with copyTo");
        }
        return (int) count();
    }

    /** Returns the tensor's memory, after waiting like a read. It stays valid until the tensor is closed. */
    public MemorySegment readOnlySegment() {
        return region().export(false).asReadOnly();
    }

    /**
     * Returns the tensor's memory, after waiting like a write. It stays valid until the tensor is closed. Bytes that a
     * failed receive left count as overwritten from here on, once that error has been thrown.
     */
    public MemorySegment segment() {
        return region().export(true);
    }

    /** Returns the values in nested brackets, after waiting like a read. Over 1,000 elements, only the edges appear. */
    public String contentToString() {
        return TensorText.of(region());
    }

    /** Returns the dtype, the shape and any pending operation. Never waits. */
    @Override
    public String toString() {
        String state = closed ? "closed" : region.state();
        return "Tensor(" + region + (state.isEmpty() ? "" : ", " + state) + ")";
    }

    /**
     * Ends the use of this tensor and its views, and frees its memory once pending operations have ended. Closing a view
     * closes only that view. Never waits.
     */
    @Override
    public void close() {
        closed = true;
        if (!isView) {
            region.storage().close();
        }
    }

    Region region() {
        if (closed) {
            throw new IllegalStateException("the tensor " + region + " is closed");
        }
        return region;
    }
}
