package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import io.rankwire.internal.os.MissingPages;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Supplier;

/** A byte range of a storage, seen as elements of a dtype in a shape. Nobody changes the shape array. */
@SuppressWarnings("ArrayRecordComponent")
public record Region(Storage storage, long offset, long bytes, Datatype dtype, long[] shape) {
    /** Allocates a region whose bytes are not initialised. */
    public static Region allocate(Datatype dtype, long[] shape) {
        long bytes = Shapes.byteSize(dtype, shape);
        return new Region(Storage.own(Allocator.allocate(bytes)), 0, bytes, dtype, shape);
    }

    public long count() {
        return bytes / dtype.byteSize();
    }

    public long end() {
        return offset + bytes;
    }

    /** Returns the bytes of a region on the host, for a caller that has claimed them. */
    public MemorySegment memory() {
        MemorySegment all = storage.block().memory();
        return bytes == all.byteSize() ? all : all.asSlice(offset, bytes);
    }

    public Region reshape(long[] wanted) {
        storage.checkUsable();
        long[] resolved = wanted.clone();
        for (int i = 0; i < resolved.length; i++) {
            if (resolved[i] == -1) {
                resolved[i] = 1;
                long others = Shapes.byteSize(dtype, resolved);
                resolved[i] = others == 0 ? -1 : bytes / others;
                break;
            }
        }
        if (Shapes.byteSize(dtype, resolved) != bytes) {
            throw new IllegalArgumentException(
                    this + " has " + count() + " elements, so it cannot take the shape " + Arrays.toString(wanted));
        }
        return new Region(storage, offset, bytes, dtype, resolved);
    }

    public Region slice(long from, long to) {
        storage.checkUsable();
        if (shape.length == 0) {
            throw new IllegalArgumentException(this + " is a scalar, so it cannot be sliced; reshape(1) it first");
        }
        if (from < 0 || from > to || to > shape[0]) {
            throw new IllegalArgumentException("slice(" + from + ", " + to + ") does not fit " + this
                    + "; it needs 0 <= from <= to <= " + shape[0]);
        }
        long rowBytes = shape[0] == 0 ? 0 : bytes / shape[0];
        long[] sliced = shape.clone();
        sliced[0] = to - from;
        return new Region(storage, offset + from * rowBytes, (to - from) * rowBytes, dtype, sliced);
    }

    /** Waits until some elements may be read. */
    public Access read(long index, long count) {
        Access access = access(index, count, false);
        return storage.block().isOnDevice() ? access.mirrored(true) : access;
    }

    /** Waits until some elements may be written. */
    public Access write(long index, long count) {
        checkWritable();
        Access access = access(index, count, true);
        return storage.block().isOnDevice() ? access.mirrored(false) : access;
    }

    /** Sets some elements to the same bits. */
    public void fill(long index, long count, long bits) {
        checkWritable();
        try (Access access = access(index, count, true)) {
            if (storage.block().isOnDevice()) {
                DeviceBlocks.fill(storage.block(), access.from(), access.bytes(), dtype, bits);
            } else {
                Elements.fill(access.memory(), access.offset(), count, dtype, bits);
            }
            access.overwritten();
        }
    }

    public void checkWritable() {
        if (storage.isReadOnly()) {
            throw new IllegalArgumentException(this + " wraps read-only memory, so nothing can be written to it");
        }
    }

    /** Waits, and returns an access with no mirror. */
    Access access(long index, long count, boolean writes) {
        if (index < 0 || count < 0 || count > count() - index) {
            throw outside(index, count);
        }
        long from = offset + index * dtype.byteSize();
        long length = count * dtype.byteSize();
        if (storage.block().isOnDevice()) {
            storage.checkUsable();
            DeviceBlocks.awaitReady(storage.block());
        }
        storage.pin(from, from + length, writes);
        return new Access(storage, from, length, null);
    }

    private IllegalArgumentException outside(long index, long count) {
        return new IllegalArgumentException(
                (count == 1 ? "index " + index : "a run of " + count + " from index " + index) + " is outside the "
                        + count() + " elements of " + this);
    }

    public void copyFrom(Region other) {
        if (dtype != other.dtype || bytes != other.bytes || !Shapes.fit(shape, other.shape)) {
            throw new IllegalArgumentException("cannot copy " + other + " into " + this + "; the dtypes and element "
                    + "counts must be equal, and the shapes too unless one is one-dimensional");
        }
        checkWritable();
        try (Access from = other.access(0, count(), false);
                Access to = access(0, count(), true)) {
            if (storage.block().isOnDevice() || other.storage.block().isOnDevice()) {
                DeviceBlocks.copy(other.storage.block(), other.offset, storage.block(), offset, bytes);
            } else {
                MemorySegment.copy(from.memory(), from.offset(), to.memory(), to.offset(), bytes);
                MissingPages.report();
            }
            to.overwritten();
        }
    }

    /** Returns a segment that the program may keep. */
    public MemorySegment export(boolean writes) {
        if (storage.block().isOnDevice()) {
            throw new IllegalStateException(this + " is on a GPU, whose memory the host cannot touch; copy it with "
                    + "to(Device.CPU), or use devicePointer()");
        }
        return handOut(writes, () -> storage.exported().asSlice(offset, bytes));
    }

    /** Returns the address of a region on a GPU, through which the program may write. */
    public long exportAddress() {
        return handOut(true, () -> storage.exportedAddress() + offset);
    }

    private <T> T handOut(boolean writes, Supplier<T> handle) {
        try (Access access = access(0, count(), writes)) {
            if (writes) {
                storage.throwUnreported(offset, end());
                access.overwritten();
            }
            return handle.get();
        }
    }

    /** Describes what is pending on these bytes or wrong with them, if anything. */
    public String state() {
        return storage.state(offset, end());
    }

    @Override
    public String toString() {
        return Shapes.describe(dtype, shape);
    }
}
