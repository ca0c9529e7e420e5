package io.rankwire.cuda.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.internal.device.Chunk;
import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.diagnose.Words;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;

/** One GPU, with a stream for each direction of copying. It stays open for as long as the process lives. */
public final class CudaGpu implements Gpu {
    private static final int MAX_NAME_BYTES = 256;

    public final Context context;

    /** Names it on this host, whichever GPUs the process is shown. */
    public final String busId;

    final long uploads;
    final long downloads;
    final Pool pool;
    final ProgramWork programWork;

    private final int index;
    private final int device;
    private final long copies;
    private final Chunks chunks;
    private final Function<Mover.Host, Mover> movers;

    public CudaGpu(int index, Function<Mover.Host, Mover> movers) {
        this.index = index;
        this.movers = movers;
        this.device = (int) Driver.DEVICE_GET.get(index);
        this.busId = busIdOf(device);
        this.context = new Context(device);
        this.uploads = context.newStream();
        this.downloads = context.newStream();
        this.copies = context.newStream();
        this.programWork = new ProgramWork(context);
        this.pool = new Pool(this);
        this.chunks = new Chunks(this);
    }

    private static String busIdOf(int device) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(MAX_NAME_BYTES);
            Driver.DEVICE_BUS_ID.call(text, MAX_NAME_BYTES - 1, device);
            return text.getString(0);
        }
    }

    @Override
    public int index() {
        return index;
    }

    @Override
    public String describe() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(MAX_NAME_BYTES);
            MemorySegment free = arena.allocate(JAVA_LONG);
            MemorySegment total = arena.allocate(JAVA_LONG);
            Driver.DEVICE_NAME.call(name, MAX_NAME_BYTES - 1, device);
            context.call(Driver.MEMORY_INFO, free, total);
            return name.getString(0) + ", " + Words.bytes(free.get(JAVA_LONG, 0)) + " of "
                    + Words.bytes(total.get(JAVA_LONG, 0)) + " free";
        }
    }

    @Override
    public Allocation allocate(long bytes, Runnable collect) {
        return pool.take(bytes, collect, true);
    }

    /** Allocates for the thread that unmaps the peers' memory, which must not wait for them to unmap this rank's. */
    public Allocation allocateAtOnce(long bytes) {
        return pool.take(bytes, () -> {}, false);
    }

    @Override
    public Allocation wrap(long address, long bytes) {
        if (bytes > 0 && !(holds(address) && holds(address + bytes - 1))) {
            throw new IllegalArgumentException("the " + bytes + " bytes at 0x" + Long.toHexString(address)
                    + " are not in the memory of " + this + "; check the pointer, the shape and the device");
        }
        return new Allocation(this, address, bytes, false);
    }

    private boolean holds(long address) {
        return has(address, Driver.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, Driver.CU_MEMORYTYPE_DEVICE)
                && has(address, Driver.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, index);
    }

    private boolean has(long address, int attribute, int value) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment found = arena.allocate(JAVA_LONG);
            int result = context.attempt(Driver.POINTER_ATTRIBUTE, found, attribute, address);
            if (result == Driver.CUDA_ERROR_INVALID_VALUE) {
                // CUDA does not know the address.
                return false;
            }
            Driver.POINTER_ATTRIBUTE.check(result);
            return found.get(JAVA_INT, 0) == value;
        }
    }

    @Override
    public Chunk chunk() {
        return chunks.take();
    }

    @Override
    public Mover mover(Mover.Host host) {
        return movers.apply(host);
    }

    /** Starts a copy into this GPU from any, and returns the event of its end. */
    public Context.Event startCopy(long target, long source, long bytes) {
        context.call(Driver.COPY, target, source, bytes, copies);
        return context.record(copies);
    }

    @Override
    public String toString() {
        return "cuda:" + index;
    }
}
