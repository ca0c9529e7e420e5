package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import io.rankwire.internal.memory.storage.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a collective works on. An input may move between rounds, when a receive wants its tensor.
 *
 * <p>It may be on a GPU. An algorithm need not know: a slice is then a mirror on the host, which goes back to an output
 * before its bytes are sent, received or copied, or else when the round has been posted.
 */
public final class Buffer {
    private record Mirror(long from, Block host) {
        long bytes() {
            return host.memory().byteSize();
        }
    }

    Block block;
    long offset;

    /** The program's work on the block that comes before the collective. */
    long mark;

    private @Nullable List<Mirror> mirrors;
    private boolean isOutput;

    Buffer(Block block, long offset) {
        this.block = block;
        this.offset = offset;
    }

    static Buffer of(Region region, boolean isOutput) {
        Buffer buffer = new Buffer(region.storage().block(), region.offset());
        buffer.isOutput = isOutput;
        buffer.mark = buffer.block.mark();
        return buffer;
    }

    /** Copies all of a segment in. */
    public void put(long at, MemorySegment bytes) {
        if (block.isOnDevice()) {
            settle(at, bytes.byteSize());
            DeviceBlocks.copy(Block.wrap(bytes), 0, block, offset + at, bytes.byteSize());
        } else {
            Bytes.copy(bytes, 0, block.memory(), offset + at, bytes.byteSize());
        }
    }

    /** Returns a part of the memory, for use within one round. */
    public MemorySegment slice(long from, long bytes) {
        return block.isOnDevice() ? mirror(from, bytes) : block.memory().asSlice(offset + from, bytes);
    }

    private MemorySegment mirror(long from, long bytes) {
        mirrors = mirrors != null ? mirrors : new ArrayList<>();
        for (Mirror mirror : mirrors) {
            if (mirror.from <= from && from + bytes <= mirror.from + mirror.bytes()) {
                return mirror.host.memory().asSlice(from - mirror.from, bytes);
            }
        }
        Block host = Allocator.allocate(bytes);
        mirrors.add(new Mirror(from, host));
        DeviceBlocks.copy(block, offset + from, host, 0, bytes);
        return host.memory();
    }

    /** Copies some bytes to another buffer. */
    public void copyTo(long from, Buffer target, long to, long bytes) {
        if (block.isOnDevice() || target.block.isOnDevice()) {
            DeviceBlocks.copy(block, offset + from, target.block, target.offset + to, bytes);
        } else {
            Bytes.copy(block.memory(), offset + from, target.block.memory(), target.offset + to, bytes);
        }
    }

    /** Puts what was written to the mirrors of a range on the GPU, and ends their use. */
    void settle(long from, long bytes) {
        List<Mirror> held = mirrors;
        if (held == null || !isOutput) {
            return;
        }
        for (int i = held.size() - 1; i >= 0; i--) {
            Mirror mirror = held.get(i);
            if (mirror.from - from < bytes && from < mirror.from + mirror.bytes()) {
                DeviceBlocks.copy(mirror.host, 0, block, offset + mirror.from, mirror.bytes());
                held.remove(i).host.free();
            }
        }
    }

    void dropMirrors() {
        if (mirrors != null) {
            mirrors.forEach(mirror -> mirror.host.free());
            mirrors = null;
        }
    }
}
