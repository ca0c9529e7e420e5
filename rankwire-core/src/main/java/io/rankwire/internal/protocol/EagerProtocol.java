package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.buffer.StridedBuffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;

/** A small payload on the host travels with its envelope, and so needs no offer. */
public final class EagerProtocol {
    /** A longer view is streamed where it can be packed straight into the channel, as the peer then unpacks at the same time. */
    private static final long MAX_PACKED_BYTES = 4 << 10;

    private EagerProtocol() {}

    public static boolean fits(Channel channel, Buffer source) {
        boolean isPipelined = source instanceof StridedBuffer && channel.packLimit() > 0;
        long limit = isPipelined ? Math.min(MAX_PACKED_BYTES, channel.eagerLimit()) : channel.eagerLimit();
        return source.bytes() <= limit && !source.block().isOnDevice();
    }

    /** Returns a payload that {@link #fits} in one piece. If that is a copy, the caller frees it. */
    public static HostBuffer pack(Buffer source) {
        if (source instanceof HostBuffer host) {
            return host;
        }
        HostBuffer packed = HostBuffer.of(Allocator.allocateAnywhere(source.bytes()));
        try {
            source.copyTo(0, packed, 0, source.bytes());
            return packed;
        } catch (RuntimeException | Error e) {
            packed.block().free();
            throw e;
        }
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
