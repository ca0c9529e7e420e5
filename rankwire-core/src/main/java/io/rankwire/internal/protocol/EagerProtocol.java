package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;

/** A small payload on the host travels with its envelope, and so needs no offer. */
public final class EagerProtocol {
    private EagerProtocol() {}

    public static boolean fits(Channel channel, Buffer source) {
        return source instanceof HostBuffer && source.bytes() <= channel.eagerLimit();
    }

    /** Sends a buffer that {@link #fits}, or returns false if there is no room. */
    public static boolean send(Channel channel, long context, int tag, Datatype dtype, long[] shape, Buffer source) {
        return channel.sendEager(
                context, tag, dtype, shape, source.block().memory(), source.offset(), (int) source.bytes());
    }

    /** Puts a payload that is valid only during this call into a buffer of its size. */
    public static void land(
            ProgressEngine progress, MemorySegment payload, long offset, Buffer target, Recipient recipient) {
        if (!(target instanceof HostBuffer host)) {
            Landing.start(progress, keep(payload, offset, target.bytes()), target, recipient);
            return;
        }
        try {
            Bytes.copy(payload, offset, host.memory(), host.offset(), host.bytes());
        } catch (IllegalStateException | InternalError e) {
            recipient.onFailed(new TransferError.BadMemory(e), true);
            return;
        }
        recipient.onReceived();
    }

    /** Returns a copy of such a payload. */
    public static Block keep(MemorySegment payload, long offset, long bytes) {
        Block copy = Allocator.allocateAnywhere(bytes);
        Bytes.copy(payload, offset, copy.memory(), 0, bytes);
        return copy;
    }
}
