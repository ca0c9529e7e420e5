package io.rankwire.internal.simulator;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** A tensor between two guards. Its values are a window on fixed noise, so that one number tells what it should hold. */
final class SimTensor {
    static final int UNKNOWN = -1;

    private static final int GUARD_BYTES = 8;
    private static final int WINDOWS = 1 << 16;
    private static final MemorySegment NOISE = noise();

    final Region region;
    /** The window that it must hold whenever no operation writes to it. */
    int window;

    private final MemorySegment memory;
    private Arena arena;

    /** Creates it in shared memory, in an arena or in an array. */
    @SuppressWarnings("MustBeClosedChecker") // The arena is closed in free().
    SimTensor(Layout layout, SplittableRandom random) {
        long bytes = layout.bytes();
        Block block = switch (random.nextInt(4)) {
            case 0 -> Block.wrap(MemorySegment.ofArray(new byte[(int) bytes + 2 * GUARD_BYTES]));
            case 1 -> {
                arena = Arena.ofConfined();
                yield Block.wrap(arena.allocate(bytes + 2 * GUARD_BYTES));
            }
            default -> Allocator.allocate(bytes + 2 * GUARD_BYTES);
        };
        memory = block.memory();
        Storage storage = Storage.own(block);
        region = new Region(storage, GUARD_BYTES, bytes, layout.dtype(), layout.shape());
        MemorySegment.copy(NOISE, 0, memory, 0, GUARD_BYTES);
        MemorySegment.copy(NOISE, 0, memory, region.end(), GUARD_BYTES);
        overwrite(random);
    }

    private static MemorySegment noise() {
        byte[] bytes = new byte[2 * WINDOWS];
        new SplittableRandom(0).nextBytes(bytes);
        return MemorySegment.ofArray(bytes);
    }

    static int intAt(int window, long index) {
        return NOISE.get(JAVA_INT_UNALIGNED, window + index * Integer.BYTES);
    }

    int intAt(long index) {
        return memory.get(JAVA_INT_UNALIGNED, GUARD_BYTES + index * Integer.BYTES);
    }

    static boolean holds(Region region, int window) {
        return holds(region.storage().block().memory(), region.offset(), region.bytes(), window);
    }

    private static boolean holds(MemorySegment memory, long offset, long bytes, int window) {
        return MemorySegment.mismatch(memory, offset, offset + bytes, NOISE, window, window + bytes) < 0;
    }

    void overwrite(SplittableRandom random) {
        window = random.nextInt(WINDOWS);
        if (!hasVanished()) {
            MemorySegment.copy(NOISE, window, memory, GUARD_BYTES, region.bytes());
        }
    }

    boolean isIntact() {
        if (hasVanished()) {
            return true;
        }
        return holds(memory, 0, GUARD_BYTES, 0)
                && holds(memory, region.end(), GUARD_BYTES, 0)
                && (window == UNKNOWN || holds(region, window));
    }

    /** Closes the arena, if the tensor wraps one's memory. */
    void closeArena() {
        if (arena != null && !hasVanished()) {
            arena.close();
        }
    }

    boolean hasVanished() {
        return !memory.scope().isAlive();
    }

    void free() {
        region.storage().close();
        closeArena();
    }
}
