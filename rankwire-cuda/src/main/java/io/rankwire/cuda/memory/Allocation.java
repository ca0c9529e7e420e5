package io.rankwire.cuda.memory;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.memory.allocation.BlockCache;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Memory from a {@link Pool}, which serves one tensor after another, or memory that another library owns. */
public final class Allocation implements DeviceMemory, BlockCache.Entry {
    private static final AtomicLong SERIALS = new AtomicLong();

    /** The IPC handle of the driver's allocation that starts at {@code base}. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Export(byte[] handle, long base) {}

    /** Tells it from every other of this process, although addresses come back. */
    public final long serial = SERIALS.incrementAndGet();

    public final boolean pooled;

    private final long capacity;

    private final CudaGpu gpu;
    private final long address;
    private final AtomicInteger holds = new AtomicInteger();
    private final ArrayDeque<Context.Event> programsWork = new ArrayDeque<>(0);

    // How many events have entered that queue, and left it. Written under this object's lock.
    private final AtomicLong ordered = new AtomicLong();
    private final AtomicLong passed = new AtomicLong();

    private volatile @Nullable Export export;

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
        Context.Event event = gpu.context.record(stream);
        synchronized (this) {
            programsWork.addLast(event);
            ordered.incrementAndGet();
        }
    }

    @Override
    public long mark() {
        return ordered.get();
    }

    @Override
    public boolean isReady(long mark) {
        return passed.get() >= mark || pollProgramsWork() >= mark;
    }

    private synchronized long pollProgramsWork() {
        try {
            while (!programsWork.isEmpty() && programsWork.getFirst().hasPassed()) {
                programsWork.removeFirst().release();
            }
        } catch (DeviceFault e) {
            // The context has failed, which the next use of the memory reports.
            programsWork.clear();
        }
        passed.set(ordered.get() - programsWork.size());
        return passed.get();
    }

    @Override
    public void copyFrom(long offset, DeviceMemory source, long sourceOffset, long bytes) {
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
        return isReady(mark());
    }

    @Override
    public boolean isEvictable() {
        return holds.get() <= 0;
    }

    /** Returns null for memory that the driver cannot export, such as that of {@code cudaMallocAsync}. */
    public @Nullable Export export() {
        if (export != null) {
            return export;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment size = arena.allocate(JAVA_LONG);
            MemorySegment handle = arena.allocate(Driver.CU_IPC_HANDLE_SIZE, Long.BYTES);
            long base = gpu.context.get(Driver.ADDRESS_RANGE, size, address);
            gpu.context.call(Driver.IPC_EXPORT, handle, base);
            boolean whole = address + capacity <= base + size.get(JAVA_LONG, 0);
            export = whole ? new Export(handle.toArray(JAVA_BYTE), base) : null;
            return export;
        } catch (DeviceFault e) {
            return null;
        }
    }
}
