package io.rankwire;

import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.ArrayCopy;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.memory.storage.TensorText;
import io.rankwire.internal.memory.storage.Views;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.UnaryOperator;

/**
 * Elements of one {@link DType} that ranks can send and receive. They count, and travel, in row-major order. A new tensor is
 * contiguous. A view shares its base's memory, may have gaps or another order, and goes into any call. A negative dimension counts
 * from the last.
 *
 * <p>A tensor guards itself against operations in flight: reading waits for a pending receive into the same bytes, and
 * writing waits for pending sends too. Views that share no element are independent. If a receive failed midway, reading its bytes
 * throws its error until they are overwritten. Tensors over the same memory guard each other. What the program does directly to a segment or
 * a wrapped array cannot be guarded.
 *
 * <p>Tensors from {@link #zeros} and {@link #full} live outside the Java heap, where ranks on the same host can copy
 * them directly, so they travel fastest. {@link #close} frees one early; otherwise the garbage collector does.
 *
 * <p>A tensor may be on a GPU, and is then used and guarded in the same way. Every call returns when the GPU has finished.
 *
 * <p>Values convert to the dtype as in PyTorch: floats round to the nearest, and integers drop the fraction and refuse
 * what is out of their range. A real number stands for a complex one with no imaginary part, and a complex one is read as its
 * real part.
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
        long bytes = Shapes.byteSize(Arguments.present(dtype, "the dtype").type, own);
        return new Tensor(new Region(Storage.zeros(bytes), 0, bytes, dtype.type, own), false);
    }

    /** Allocates a tensor with every element set to a value. */
    public static Tensor full(DType dtype, double value, long... shape) {
        return zeros(dtype, shape).fill(value);
    }

    /** Allocates a tensor with every element set to a whole number. This is exact for all integer types. */
    public static Tensor full(DType dtype, long value, long... shape) {
        return zeros(dtype, shape).fill(value);
    }

    /**
     * Allocates a tensor of zeros on a device.
     *
     * @throws RankwireException if a GPU has no room for it
     */
    public static Tensor zeros(Device device, DType dtype, long... shape) {
        return Arguments.present(device, "the device").isCuda() ? full(device, dtype, 0, shape) : zeros(dtype, shape);
    }

    /** Allocates a tensor on a device, with every element set to a value. */
    public static Tensor full(Device device, DType dtype, double value, long... shape) {
        return allocate(device, dtype, shape, tensor -> tensor.fill(value));
    }

    /** Allocates a tensor on a device, with every element set to a whole number. This is exact for all integer types. */
    public static Tensor full(Device device, DType dtype, long value, long... shape) {
        return allocate(device, dtype, shape, tensor -> tensor.fill(value));
    }

    private static Tensor allocate(Device device, DType dtype, long[] shape, UnaryOperator<Tensor> initialise) {
        Gpu gpu = Arguments.present(device, "the device").gpu;
        long[] own = Arguments.present(shape, "the shape").clone();
        long bytes = Shapes.byteSize(Arguments.present(dtype, "the dtype").type, own);
        Storage storage = gpu == null ? Storage.zeros(bytes) : Exceptions.get(() -> Storage.allocate(gpu, bytes));
        try {
            return initialise.apply(new Tensor(new Region(storage, 0, bytes, dtype.type, own), false));
        } catch (RuntimeException | Error e) {
            storage.close();
            throw e;
        }
    }

    /**
     * Wraps memory on a GPU that another library owns, without a copy. It must stay allocated until the operations on the
     * tensor have ended. If work on it is still queued, call {@link #orderAfter}.
     */
    public static Tensor wrap(Device device, long devicePointer, DType dtype, long... shape) {
        Gpu gpu = Arguments.present(device, "the device").gpu;
        long[] own = Arguments.present(shape, "the shape").clone();
        long bytes = Shapes.byteSize(Arguments.present(dtype, "the dtype").type, own);
        if (gpu == null) {
            throw new IllegalArgumentException("a device pointer needs a CUDA device; for the CPU, wrap a segment");
        }
        if (devicePointer % dtype.byteSize() != 0) {
            throw new IllegalArgumentException("the pointer 0x" + Long.toHexString(devicePointer)
                    + " is not aligned to the " + dtype.byteSize() + " bytes of " + dtype);
        }
        return new Tensor(
                new Region(
                        Storage.wrap(Exceptions.get(() -> gpu.wrap(devicePointer, bytes))), 0, bytes, dtype.type, own),
                false);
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
     * transfer fails that transfer, unless the kernel is using the memory just then and the arena refuses to close.
     */
    public static Tensor wrap(MemorySegment memory, DType dtype, long... shape) {
        long[] own = Arguments.present(shape, "the shape").clone();
        long bytes = Shapes.byteSize(Arguments.present(dtype, "the dtype").type, own);
        if (Arguments.present(memory, "the memory").byteSize() != bytes) {
            throw new IllegalArgumentException(Shapes.describe(dtype.type, own) + " takes " + bytes
                    + " bytes, but the memory has " + memory.byteSize() + "; correct the shape or wrap a slice");
        }
        return new Tensor(new Region(Storage.wrap(memory), 0, bytes, dtype.type, own), false);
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
        return DType.of(region.dtype());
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

    /** Returns where the elements are. */
    public Device device() {
        Block block = region.storage().block();
        return block.isOnDevice() ? new Device(block.device().gpu()) : Device.CPU;
    }

    /** Returns a copy on another device, after waiting like a read. If it is there already, it returns this tensor. */
    public Tensor to(Device device) {
        Region source = region();
        return device().equals(Arguments.present(device, "the device"))
                ? this
                : allocate(device, dtype(), source.shape(), copy -> copy.copyFrom(this));
    }

    /**
     * Returns a contiguous copy on the same device whose values have been converted, after waiting like a read. If it has that dtype
     * already, it returns this tensor.
     */
    public Tensor to(DType dtype) {
        if (region().dtype() == Arguments.present(dtype, "the dtype").type) {
            return this;
        }
        try (Tensor packed = isContiguous() ? null : contiguous()) {
            return allocate(device(), dtype, region.shape(), converted -> {
                Exceptions.run(() -> ArrayCopy.convert(packed == null ? region : packed.region, converted.region));
                return converted;
            });
        }
    }

    /**
     * Returns the address of a contiguous tensor on a GPU, after waiting like a write. It stays valid until the tensor is closed or
     * collected, so keep the tensor reachable while the address is in use.
     */
    public long devicePointer() {
        return Exceptions.get(onDevice("devicePointer")::exportAddress);
    }

    /**
     * Makes all later use of this tensor, and of those that share its memory, wait for the work that is now queued on a
     * CUDA stream. This call does not wait, and nor does a later {@code isend}. Returns this tensor.
     *
     * @param stream a {@code CUstream} or {@code cudaStream_t} of the device's primary context, or 0 for its default one
     */
    public Tensor orderAfter(long stream) {
        Exceptions.run(() -> onDevice("orderAfter").storage().block().device().orderAfter(stream));
        return this;
    }

    private Region onDevice(String call) {
        region().storage().checkUsable();
        if (!region.storage().block().isOnDevice()) {
            throw new IllegalStateException(call + " needs a tensor on a GPU, but " + region + " is on the CPU");
        }
        return region;
    }

    /**
     * Returns a view of the same elements in another shape. One dimension may be -1, and is then worked out.
     *
     * @throws IllegalArgumentException if this is a view whose strides do not allow it; it never copies
     */
    public Tensor reshape(long... shape) {
        return new Tensor(Views.reshape(region(), Arguments.present(shape, "the shape")), true);
    }

    /** Returns a view of the first dimension from {@code from} up to, but not including, {@code to}. */
    public Tensor slice(long from, long to) {
        return new Tensor(Views.slice(region(), from, to), true);
    }

    /** Returns a view of {@code length} indices of a dimension, from {@code start} on. */
    public Tensor narrow(int dim, long start, long length) {
        return new Tensor(Views.narrow(region(), dim, start, length), true);
    }

    /** Returns a view of one index of a dimension, without that dimension. So {@code select(1, j)} is a matrix's column. */
    public Tensor select(int dim, long index) {
        return new Tensor(Views.select(region(), dim, index), true);
    }

    /** Returns a view in which two dimensions have changed places. */
    public Tensor transpose(int a, int b) {
        return new Tensor(Views.transpose(region(), a, b), true);
    }

    /**
     * Returns a view of a contiguous tensor with any {@link #strides}, from its first element on. Each stride must pass over all that
     * the smaller ones reach, so no elements overlap.
     */
    public Tensor asStrided(long[] shape, long[] strides) {
        return new Tensor(
                Views.asStrided(
                        region(),
                        Arguments.present(shape, "the shape").clone(),
                        Arguments.present(strides, "the strides").clone()),
                true);
    }

    /** Returns a view of a complex tensor as floats, with a new last dimension for the real and the imaginary part. */
    public Tensor viewAsReal() {
        return new Tensor(Views.asReal(region()), true);
    }

    /** Returns a view of floats as complex numbers, whose two parts are the last dimension. */
    public Tensor viewAsComplex() {
        return new Tensor(Views.asComplex(region()), true);
    }

    /** Returns for each dimension how many elements apart its indices lie in memory. */
    public long[] strides() {
        return Views.strides(region);
    }

    /** Returns whether the elements follow each other in memory, in row-major order. */
    public boolean isContiguous() {
        return region.layout() == null;
    }

    /** Returns a contiguous copy on the same device, after waiting like a read. If it is contiguous, it returns this tensor. */
    public Tensor contiguous() {
        return region().layout() == null
                ? this
                : allocate(device(), dtype(), region.shape(), copy -> copy.copyFrom(this));
    }

    /** Reads one element, counted in row-major order. */
    public double getDouble(long flatIndex) {
        try (var access = region().read(flatIndex, 1)) {
            return Elements.getDouble(access.memory(), access.offset(), region.dtype());
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    /** Reads one element, counted in row-major order. This is exact for all integer types. */
    public long getLong(long flatIndex) {
        try (var access = region().read(flatIndex, 1)) {
            return Elements.getLong(access.memory(), access.offset(), region.dtype());
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    /** Writes one element, counted in row-major order. */
    public void setDouble(long flatIndex, double value) {
        fillWithBits(flatIndex, 1, Elements.bitsOfDouble(value, region.dtype()));
    }

    /** Writes one element, counted in row-major order. This is exact for all integer types. */
    public void setLong(long flatIndex, long value) {
        fillWithBits(flatIndex, 1, Elements.bitsOfLong(value, region.dtype()));
    }

    /** Sets every element to a value, and returns this tensor. */
    public Tensor fill(double value) {
        fillWithBits(0, count(), Elements.bitsOfDouble(value, region.dtype()));
        return this;
    }

    /** Sets every element to a whole number, and returns this tensor. This is exact for all integer types. */
    public Tensor fill(long value) {
        fillWithBits(0, count(), Elements.bitsOfLong(value, region.dtype()));
        return this;
    }

    private void fillWithBits(long flatIndex, long count, long bits) {
        try {
            region().fill(flatIndex, count, bits);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    /** Copies in a tensor that a message could be received from: of the same dtype and a fitting shape. Returns this. */
    public Tensor copyFrom(Tensor other) {
        Exceptions.run(
                () -> region().copyFrom(Arguments.present(other, "the tensor").region()));
        return this;
    }

    /** Copies in all the elements, converting them. Returns this tensor. */
    public Tensor copyFrom(float[] source) {
        return copyFrom(source, 0, 0, wholeLength(Arguments.present(source, "the array").length));
    }

    /** Copies in {@code length} elements, converting them. Returns this tensor. */
    public Tensor copyFrom(float[] source, int sourceOffset, long flatIndex, int length) {
        Exceptions.run(() -> ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length));
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, float[] target, int targetOffset, int length) {
        Exceptions.run(() -> ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length));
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
        Exceptions.run(() -> ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length));
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, double[] target, int targetOffset, int length) {
        Exceptions.run(() -> ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length));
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
        Exceptions.run(() -> ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length));
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, int[] target, int targetOffset, int length) {
        Exceptions.run(() -> ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length));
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
        Exceptions.run(() -> ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length));
        return this;
    }

    /** Copies out {@code length} elements, converting them. */
    public void copyTo(long flatIndex, long[] target, int targetOffset, int length) {
        Exceptions.run(() -> ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length));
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
        Exceptions.run(() -> ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length));
        return this;
    }

    /** Copies out {@code length} elements, bit for bit; the dtype must be 16 bits wide. */
    public void copyTo(long flatIndex, short[] target, int targetOffset, int length) {
        Exceptions.run(() -> ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length));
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
        Exceptions.run(() -> ArrayCopy.toTensor(wrap(source).region, sourceOffset, region(), flatIndex, length));
        return this;
    }

    /** Copies out {@code length} elements, bit for bit; the dtype must be 8 bits wide. */
    public void copyTo(long flatIndex, byte[] target, int targetOffset, int length) {
        Exceptions.run(() -> ArrayCopy.toArray(region(), flatIndex, wrap(target).region, targetOffset, length));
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

    /** Returns a contiguous tensor's memory, after waiting like a read. It stays valid as that of {@link #segment} does. */
    public MemorySegment readOnlySegment() {
        return export(false).asReadOnly();
    }

    /**
     * Returns a contiguous tensor's memory, after waiting like a write. It stays valid until the tensor is closed, or has to move
     * because a peer froze while writing to it. Bytes that a
     * failed receive left count as overwritten from here on, once that error has been thrown.
     */
    public MemorySegment segment() {
        return export(true);
    }

    @NotInlined
    private MemorySegment export(boolean writes) {
        try {
            return region().export(writes);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    /** Returns the values in nested brackets, after waiting like a read. Over 1,000 elements, only the edges appear. */
    public String contentToString() {
        return Exceptions.get(() -> TensorText.of(region()));
    }

    /** Returns the dtype, the shape and any pending operation. Never waits. */
    @Override
    public String toString() {
        String state = closed ? "closed" : region.state();
        String place = device().isCuda() ? ", " + device() : "";
        return "Tensor(" + region + place + (state.isEmpty() ? "" : ", " + state) + ")";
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
            Allocator.trim();
        }
    }

    Region region() {
        if (closed) {
            throw new IllegalStateException("the tensor " + region + " is closed");
        }
        return region;
    }
}
