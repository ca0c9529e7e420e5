package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.Collector;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/** Returns a storage's block to the allocator exactly once: when the storage is closed, or else when it is collected. */
final class Lease {
    private static final class Return implements Runnable {
        private final Block block;
        private volatile boolean byCollector = true;
        private volatile boolean exported;

        Return(Block block) {
            this.block = block;
        }

        @Override
        public void run() {
            if (exported) {
                Aliases.unexport(block);
            }
            Collector.released(block.capacity(), byCollector);
            block.free();
            if (byCollector) {
                Allocator.trim();
            }
        }
    }

    private final Return action;
    private final Cleaner.Cleanable cleanable;
    private @Nullable Arena exports;
    private @Nullable MemorySegment exported;

    Lease(Object storage, Block block) {
        action = new Return(block);
        cleanable = Collector.watch(storage, block.capacity(), action);
    }

    /** Notes that the program has the block's address, and so may wrap it. Called under the storage's lock. */
    void exportAddress(Storage storage) {
        if (!action.exported) {
            action.exported = true;
            Aliases.export(storage);
        }
    }

    /** Returns the block as a segment through which the storage stays reachable. Called under the storage's lock. */
    @SuppressWarnings({"restricted", "MustBeClosedChecker", "ReachabilityFenceUsage"})
    MemorySegment export(Object storage) {
        if (exported == null) {
            exports = Arena.ofShared();
            exported = action.block.memory().reinterpret(exports, _ -> Reference.reachabilityFence(storage));
        }
        return exported;
    }

    void end() {
        try {
            if (exports != null) {
                exports.close();
            }
        } catch (IllegalStateException inNativeCall) {
            // An exported segment is still in use, so the block is left for the collector to return.
            return;
        }
        action.byCollector = false;
        cleanable.clean();
    }
}
