package io.rankwire.internal.channel;

import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Tells a peer why it is dropped, and then closes its endpoint. That may be full or in the middle of bulk bytes, and
 * closing a socket with unread input throws its output away. So this reads and drops what arrives until the peer has
 * closed its end, for half a second at most.
 */
final class LingeringClose implements Task, Endpoint.Receiver {
    private static final long LINGER_NANOS = 500_000_000;

    private final ProgressEngine progress;
    private final Endpoint endpoint;
    private final MemorySegment reason;
    private final long head;
    private final long endNanos;
    private boolean written;
    private boolean peerLeaves;

    LingeringClose(ProgressEngine progress, Endpoint endpoint, MemorySegment reason, boolean evicts) {
        this.progress = progress;
        this.endpoint = endpoint;
        this.reason = reason;
        this.head = Frame.head(Frame.DISMISS, evicts ? 1 : 0);
        this.endNanos = progress.nowNanos() + LINGER_NANOS;
    }

    @Override
    public Step step() {
        if (!written) {
            endpoint.flush();
            written = endpoint.send(head, 0, 0, reason, 0, (int) reason.byteSize());
        }
        endpoint.flush();
        // What is in a ring stays there for its reader.
        boolean lingers = (!written || endpoint.isBuffered()) && progress.mayWaitForPeers(endNanos);
        int arrived = lingers ? discardInput() : Endpoint.ENDED;
        if (arrived == Endpoint.ENDED || peerLeaves) {
            endpoint.close();
            return Step.DONE;
        }
        return arrived > 0 ? Step.WORKED : Step.STALLED;
    }

    private int discardInput() {
        try {
            return endpoint.poll(this);
        } catch (ProtocolViolation unreadable) {
            return Endpoint.ENDED;
        }
    }

    @Override
    public void onFrame(long arrived, long context, long value, MemorySegment buffer, long offset, int length) {
        peerLeaves |= Frame.kind(arrived) == Frame.DISMISS;
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {}

    @Override
    public @Nullable ByteBuffer bulkTarget(long transfer, int length) {
        return null;
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {}
}
