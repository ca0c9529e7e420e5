package io.rankwire.cuda.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.memory.allocation.BlockCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Memory from a {@link Pool}, which serves one tensor after another, or memory that another library owns. */
public final class Allocation implements DeviceMemory, BlockCache.Entry {
    private static final AtomicLong SERIALS = new AtomicLong();

    /** Tells it from every other of this process, although addresses come back. */
    public final long serial = SERIALS.incrementAndGet();

    public final boolean pooled;

    private final long capacity;

    private final CudaGpu gpu;
    private final long address;
    private final AtomicInteger holds = new AtomicInteger();

    @SuppressWarnings("VolatileArrayField")
    private volatile byte @Nullable [] handle;

    Allocation(CudaGpu gpu, long address, long capacity, boolean pooled) {
        this.gpu = gpu;
        this.address = address;
        this.capacity = capacity;
        this.pooled = pooled;
    }

    @Override
    public CudaGpu gpu() {
        return gpu;
    }

    @Override
    public long address() {
        return address;
    }

    @Override
    public void orderAfter(long stream) {
        gpu.programWork.add(stream, address, address + capacity);
    }

    @Override
    public long mark() {
        return gpu.programWork.mark();
    }

    @Override
    public boolean isReady(long mark) {
        return gpu.programWork.isOver(address, address + capacity, mark);
    }

    /** Returns false if {@link #checkUsable} would throw. */
    public boolean isUsable() {
        return gpu.programWork.fault(address, address + capacity) == null;
    }

    @Override
    public void checkUsable() {
        DeviceFault fault = gpu.programWork.fault(address, address + capacity);
        if (fault != null) {
            throw fault;
        }
    }

    @Override
    public void copyFrom(long offset, DeviceMemory source, long sourceOffset, long bytes) {
        checkUsable();
        source.checkUsable();
        if (bytes > 0) {
            Context.Event copied = gpu.startCopy(address + offset, source.address() + sourceOffset, bytes);
            try {
                copied.await();
            } finally {
                copied.release();
            }
        }
    }

    @Override
    public void free() {
        if (pooled) {
            gpu.pool.give(this);
        }
    }

    /** Keeps the pool from returning it to the driver, for a peer that has mapped it or a kernel that may read it. */
    public void hold() {
        holds.incrementAndGet();
    }

    public void letGo(int count) {
        if (holds.addAndGet(-count) == 0 && pooled) {
            gpu.pool.trimSoon();
        }
    }

    @Override
    public long capacity() {
        return capacity;
    }

    /** Work that the program ordered before the memory was freed may still be using it. */
    @Override
    public boolean isReusable() {
        return isReady(mark()) && isUsable();
    }

    @Override
    public boolean isEvictable() {
        return holds.get() <= 0;
    }

    /** Returns the IPC handle of pooled memory. */
    public byte[] export() {
        byte[] known = handle;
        if (known == null) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment result = arena.allocate(Driver.CU_IPC_HANDLE_SIZE, Long.BYTES);
                gpu.context.call(Driver.IPC_EXPORT, result, address);
                known = result.toArray(JAVA_BYTE);
                handle = known;
            }
        }
        return known;
    }
}
