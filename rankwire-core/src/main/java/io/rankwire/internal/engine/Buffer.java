package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.Region;
import java.lang.foreign.MemorySegment;

/** Memory that a collective works on. An input may move between rounds, when a receive wants its tensor. */
public final class Buffer {
    Block block;
    long offset;

    Buffer(Block block, long offset) {
        this.block = block;
        this.offset = offset;
    }

    static Buffer of(Region region) {
        return new Buffer(region.storage().block(), region.offset());
    }

    /** Copies all of a segment in. */
    public void put(long at, MemorySegment bytes) {
        Bytes.copy(bytes, 0, block.memory(), offset + at, bytes.byteSize());
    }

    /** Returns a part of the memory, for use within one round. */
    public MemorySegment slice(long from, long bytes) {
        return block.memory().asSlice(offset + from, bytes);
    }
}
