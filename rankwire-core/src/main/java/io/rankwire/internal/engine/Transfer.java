package io.rankwire.internal.engine;

import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.type.Datatype;

/** What a send and a receive have in common: an address, and the bytes at this end. */
abstract class Transfer extends Operation {
    /** Stands in for memory that is not needed yet, or any more. */
    static final Block NO_MEMORY = Block.wrap(Frame.EMPTY);

    final long context;

    /** The other end's world rank, or for a receive {@link Receive#ANY}. */
    final int peer;

    final int tag;
    final Datatype dtype;
    final long[] shape;
    final long bytes;

    Block block;
    long offset;

    /** The program's work on the block that comes before this. */
    long mark;

    Transfer(Communicator group, boolean blocking, long context, int peer, int tag, Span span) {
        super(group, blocking);
        this.context = context;
        this.peer = peer;
        this.tag = tag;
        this.dtype = span.dtype();
        this.shape = span.shape();
        this.bytes = span.bytes();
        this.block = span.block();
        this.offset = span.offset();
        this.mark = block.mark();
    }

    /** A collective has waited for the program's work before it takes any step. */
    final boolean isMemoryReady() {
        return parent != null || block.isReady(mark);
    }
}
