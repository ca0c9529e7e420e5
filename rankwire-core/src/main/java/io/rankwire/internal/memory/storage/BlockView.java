package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import org.jspecify.annotations.Nullable;

/**
 * Bytes of a block, in the order in which they travel. Whoever uses it has claimed or pinned them.
 *
 * @param origin where the first lies
 * @param layout null if they are contiguous
 */
public record BlockView(Block block, long origin, @Nullable Layout layout) {
    /** What passes through the host's memory at a time, when neither end of a copy is contiguous there. */
    private static final long BOUNCE_BYTES = 32 << 10;

    public static BlockView of(Block block) {
        return new BlockView(block, 0, null);
    }

    private boolean isPlain() {
        return layout == null && !block.isOnDevice();
    }

    /** Copies from a position to a position of another view. They must not overlap, unless both are contiguous. */
    public void copyTo(long from, BlockView target, long to, long bytes) {
        if (layout == null && target.layout == null) {
            block.copyTo(origin + from, target.block, target.origin + to, bytes);
        } else if (layout != null && target.isPlain()) {
            layout.copy(true, block, origin, from, target.block, target.origin + to, bytes);
        } else if (target.layout != null && isPlain()) {
            target.layout.copy(false, target.block, target.origin, to, block, origin + from, bytes);
        } else {
            bounce(from, target, to, bytes);
        }
    }

    private void bounce(long from, BlockView target, long to, long bytes) {
        BlockView between = of(Allocator.allocateAnywhere(Math.min(bytes, BOUNCE_BYTES)));
        try {
            for (long done = 0; done < bytes; done += BOUNCE_BYTES) {
                long length = Math.min(BOUNCE_BYTES, bytes - done);
                copyTo(from + done, between, 0, length);
                between.copyTo(0, target, to + done, length);
            }
        } finally {
            between.block.free();
        }
    }

    /** Returns a contiguous copy on the host. It may take long, so call it with no lock held. */
    public Block pack(long from, long bytes) {
        Block copy = Allocator.allocate(bytes);
        try {
            copyTo(from, of(copy), 0, bytes);
            return copy;
        } catch (RuntimeException | Error e) {
            copy.free();
            throw e;
        }
    }
}
