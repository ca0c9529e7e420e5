package io.rankwire.internal.engine;

import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.type.Datatype;

/** Bytes to send or receive, and what they are declared to be. Whoever makes it keeps the memory valid. */
@SuppressWarnings("ArrayRecordComponent")
record Span(Block block, long offset, long bytes, Datatype dtype, long[] shape) {
    static final Span NONE = new Span(Transfer.NO_MEMORY, 0, 0, Datatype.UINT8, new long[] {0});

    static Span of(Region region) {
        return new Span(region.storage().block(), region.offset(), region.bytes(), region.dtype(), region.shape());
    }
}
