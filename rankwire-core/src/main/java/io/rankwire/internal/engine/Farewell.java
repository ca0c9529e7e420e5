package io.rankwire.internal.engine;

import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Tells a peer why its link is dropped, and then closes the link. The link may be full or in the middle of bulk bytes, and
 * closing a socket with unread input throws its output away. So this reads and drops what arrives until the peer has
 * closed its end, for half a second at most.
 */
final class Farewell implements Task, Endpoint.Receiver {
    private static final long LINGER_NANOS = 500_000_000;

    private final Engine engine;
    private final Endpoint link;
    private final MemorySegment reason;
    private final boolean evicts;
    private final long endNanos;
    private boolean written;
    private boolean peerLeaves;

    private Farewell(Peer peer, MemorySegment reason, boolean evicts) {
        this.engine = peer.engine;
        this.link = peer.link;
        this.reason = reason;
        this.evicts = evicts;
        this.endNanos = engine.clock.getAsLong() + LINGER_NANOS;
    }

    /** Takes over the link of a peer that has gone. The flag says that this rank goes on without it. */
    static void say(Peer peer, String why, boolean evicts) {
        Farewell farewell = new Farewell(peer, peer.outbox.encode(why), evicts);
        peer.link.abandonBulk();
        if (farewell.step() != Step.DONE) {
            peer.engine.schedule(farewell);
        }
    }

    @Override
    public Step step() {
        if (!written) {
            link.flush();
            written = link.send(Frame.FAREWELL, 0, evicts ? 1 : 0, reason, 0, (int) reason.byteSize());
        }
        link.flush();
        // What is in a ring stays there for its reader.
        if ((written && !link.isBuffered()) || !engine.mayWaitForPeers(endNanos) || hasPeerClosed()) {
            link.close();
            return Step.DONE;
        }
        return Step.STALLED;
    }

    private boolean hasPeerClosed() {
        try {
            return link.poll(this) == Endpoint.ENDED || peerLeaves;
        } catch (ProtocolViolation unreadable) {
            return true;
        }
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        peerLeaves |= Frame.kind(head) == Frame.FAREWELL;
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
