package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.StridedBuffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;

/** A small payload on the host travels with its envelope, and so needs no offer. */
public final class EagerProtocol {
    private EagerProtocol() {}

    public static boolean fits(Channel channel, Buffer source) {
        return source.bytes() <= channel.eagerLimit()
                && !source.block().isOnDevice()
                && !(source instanceof StridedBuffer view && !view.takesOneStep());
    }

    /** Sends a payload that {@link #fits}, or returns false if the channel has no room. */
    public static boolean send(Channel channel, long context, int tag, Datatype dtype, long[] shape, Buffer source) {
        int bytes = (int) source.bytes();
        return source instanceof StridedBuffer view
                ? channel.packEager(context, tag, dtype, shape, view.packer(), bytes)
                : channel.sendEager(context, tag, dtype, shape, source.block().memory(), source.offset(), bytes);
    }

    /** Copies a payload that is valid only during this call to its place, and returns false if that takes longer. */
    public static boolean tryLand(
            MemorySegment payload, long from, Block target, long to, long bytes, Recipient recipient) {
        if (target.isOnDevice()) {
            return false;
        }
        land(payload, from, target.memory(), to, bytes, recipient);
        return true;
    }

    /** The same for a view. */
    public static boolean tryLand(MemorySegment payload, long from, StridedBuffer target, Recipient recipient) {
        if (target.block().isOnDevice() || !target.takesOneStep()) {
            return false;
        }
        try {
            target.writer().write(payload, from, (int) target.bytes());
        } catch (IllegalStateException | InternalError e) {
            recipient.onFailed(new TransferError.BadMemory(e), true);
            return true;
        }
        recipient.onReceived();
        return true;
    }

    static void land(MemorySegment payload, long from, MemorySegment target, long to, long bytes, Recipient recipient) {
        try {
            Bytes.copy(payload, from, target, to, bytes);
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
