package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Bytes of a storage, seen as elements of a dtype in a shape. Nobody changes the arrays.
 *
 * @param offset where the first element lies, before which there is no other
 * @param bytes the size of the elements, without any gaps between them
 * @param viewStrides those that {@link Views} gave it, in elements; null stands for row-major ones
 * @param layout null if it is contiguous
 */
@SuppressWarnings("ArrayRecordComponent")
public record Region(
        Storage storage,
        long offset,
        long bytes,
        Datatype dtype,
        long[] shape,
        long @Nullable [] viewStrides,
        @Nullable Layout layout) {
    private static final long PATTERN_BYTES = 16 << 10;

    /** Creates a contiguous one. */
    public Region(Storage storage, long offset, long bytes, Datatype dtype, long[] shape) {
        this(storage, offset, bytes, dtype, shape, null, null);
    }

    /** Allocates a region whose bytes are not initialised. */
    public static Region allocate(Datatype dtype, long[] shape) {
        long bytes = Shapes.byteSize(dtype, shape);
        return new Region(Storage.own(Allocator.allocate(bytes)), 0, bytes, dtype, shape);
    }

    public long count() {
        return bytes / dtype.byteSize();
    }

    /** Returns the place after its last byte. */
    public long end() {
        return offset + (layout == null ? bytes : layout.extent);
    }

    @Nullable
    Footprint footprint() {
        return layout == null ? null : layout.footprint;
    }

    /** Returns the bytes of a contiguous region on the host, for a caller that has claimed them. */
    public MemorySegment memory() {
        MemorySegment all = storage.block().memory();
        return bytes == all.byteSize() ? all : all.asSlice(offset, bytes);
    }

    /** Returns the bytes of any region, for a caller that has claimed them. */
    public BlockView view() {
        return new BlockView(storage.block(), offset, layout);
    }

    /** Waits until some elements may be read. Of a strided region, that is one at a time. */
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
        if (layout != null && count > 1) {
            Views.cover(this, index, count).forEach(part -> part.fillAll(bits));
            return;
        }
        try (Access access = access(index, count, true)) {
            if (storage.block().isOnDevice()) {
                DeviceBlocks.fill(storage.block(), access.from(), access.bytes(), dtype, bits);
            } else {
                Elements.fill(access.memory(), access.offset(), count, dtype, bits);
            }
            access.overwritten();
        }
    }

    private void fillAll(long bits) {
        var pattern = MemorySegment.ofArray(new byte[(int) Math.min(bytes, PATTERN_BYTES)]);
        Elements.fill(pattern, 0, pattern.byteSize() / dtype.byteSize(), dtype, bits);
        try (var _ = accessAll(true)) {
            for (long done = 0; done < bytes; done += PATTERN_BYTES) {
                BlockView.of(Block.wrap(pattern)).copyTo(0, view(), done, Math.min(PATTERN_BYTES, bytes - done));
            }
            storage.overwritten(offset, end(), footprint());
        }
    }

    public void checkWritable() {
        if (storage.isReadOnly()) {
            throw new IllegalArgumentException(this + " wraps read-only memory, so nothing can be written to it");
        }
    }

    /** Waits, and returns an access with no mirror. */
    Access access(long index, long count, boolean writes) {
        checkRun(index, count);
        long position = index * dtype.byteSize();
        long from = offset + (layout == null ? position : layout.offsetOf(position));
        return pin(from, count * dtype.byteSize(), null, writes);
    }

    /** Waits for all the elements, and returns an access to the bytes from the first to the last. */
    Access accessAll(boolean writes) {
        return pin(offset, end() - offset, footprint(), writes);
    }

    void checkRun(long index, long count) {
        if (index < 0 || count < 0 || count > count() - index) {
            throw outside(index, count);
        }
    }

    private Access pin(long from, long length, @Nullable Footprint footprint, boolean writes) {
        if (storage.block().isOnDevice()) {
            storage.checkUsable();
            DeviceBlocks.awaitReady(storage.block());
        }
        storage.pin(from, from + length, footprint, writes);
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
        try (var _ = other.accessAll(false);
                var _ = accessAll(true)) {
            if ((layout != null || other.layout != null) && Views.overlap(this, other)) {
                Block before = other.view().pack(0, bytes);
                try {
                    BlockView.of(before).copyTo(0, view(), 0, bytes);
                } finally {
                    before.free();
                }
            } else {
                other.view().copyTo(0, view(), 0, bytes);
            }
            storage.overwritten(offset, end(), footprint());
        }
    }

    /** Returns a segment that the program may keep. */
    public MemorySegment export(boolean writes) {
        // This is compiled into the program's own loops, which a long method would keep waiting for the compiler.
        MemorySegment all = layout == null ? storage.exportedIfIdle() : null;
        return all == null ? awaitAndExport(writes) : bytes == all.byteSize() ? all : all.asSlice(offset, bytes);
    }

    private MemorySegment awaitAndExport(boolean writes) {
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
        if (layout != null) {
            throw new IllegalStateException(this + " is a view with the strides " + Arrays.toString(viewStrides)
                    + ", so its elements are not one piece of memory; copy it with contiguous(), or use its base");
        }
        try (Access access = access(0, count(), writes)) {
            if (writes) {
                storage.throwUnreported(offset, end(), null);
                access.overwritten();
            }
            return handle.get();
        }
    }

    /** Describes what is pending on these bytes or wrong with them, if anything. */
    public String state() {
        return storage.state(offset, end(), footprint());
    }

    @Override
    public String toString() {
        return Shapes.describe(dtype, shape);
    }
}
