package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The messages that come from one peer: checks each, and gives it to a posted receive or to {@link Unmatched}. */
final class Inbox {
    private final Peer peer;
    private final Engine engine;
    private final Map<Long, Download> downloads = new LinkedHashMap<>();

    private final ByteBuffer offerWords = Frame.newOffer();
    private final MemorySegment offerPayload = MemorySegment.ofBuffer(offerWords);

    private long[] lastShape = {0};
    private Datatype lastShapeDtype = Datatype.INT8;
    private long lastShapeBytes;

    /** Credit that the peer has spent and not been given back. */
    private long owedBytes;

    /** Each poll of a socket asks for this one, and a lookup would box the number. */
    private @Nullable Download lastStream;

    private long lastStreamNumber;

    long messagesReceived;
    long bytesReceived;
    int activeDownloads;

    Inbox(Peer peer) {
        this.peer = peer;
        this.engine = peer.engine;
    }

    void onShape(MemorySegment buffer, long offset, int length) {
        if (length % Long.BYTES != 0 || length / Long.BYTES > Shapes.MAX_DIMENSIONS) {
            throw new ProtocolViolation("a shape of " + length + " bytes");
        }
        lastShape = buffer.asSlice(offset, length).toArray(Frame.LONG);
        lastShapeDtype = Datatype.INT8;
        lastShapeBytes = measure(lastShapeDtype);
    }

    /** Whether a shape is possible depends on the dtype, even if it has no elements. */
    private long lastShapeBytes(Datatype dtype) {
        if (dtype != lastShapeDtype) {
            lastShapeBytes = measure(dtype);
            lastShapeDtype = dtype;
        }
        return lastShapeBytes;
    }

    private long measure(Datatype dtype) {
        try {
            return Shapes.byteSize(dtype, lastShape);
        } catch (IllegalArgumentException e) {
            throw new ProtocolViolation("an impossible shape");
        }
    }

    private Envelope envelope(long head, long context, long bytes) {
        Datatype dtype = Frame.dtype(head);
        long count = bytes >> Integer.numberOfTrailingZeros(dtype.byteSize());
        boolean shaped = (head & Frame.SHAPED) != 0;
        if (head < 0 || bytes < 0 || count * dtype.byteSize() != bytes || (shaped && bytes != lastShapeBytes(dtype))) {
            throw new ProtocolViolation("a message whose tag, size and shape do not agree");
        }
        return new Envelope(
                peer, context, Frame.tag(head), dtype, shaped ? lastShape : null, bytes, ++messagesReceived);
    }

    void onEager(long head, long context, MemorySegment buffer, long offset, int length) {
        Envelope envelope = envelope(head, context, length);
        bytesReceived += length;
        owedBytes += Unmatched.cost(context, length);
        Receive receive = engine.posted.take(context, peer.rank, envelope.tag());
        if (receive == null) {
            checkCredit();
            engine.unmatched.hold(envelope, buffer, offset);
        } else if (receive.match(envelope)) {
            receive.land(buffer, offset);
        }
        repay();
    }

    private void checkCredit() {
        if (owedBytes > engine.terms.creditBytes()) {
            throw new ProtocolViolation("more than its credit allows");
        }
    }

    /** Returns spent credit in large portions, unless the budget is nearly full. */
    void repay() {
        if (owedBytes > engine.terms.creditBytes() / 4 && engine.unmatched.allowsCredit()) {
            peer.outbox.control(Frame.CREDIT, 0, owedBytes);
            owedBytes = 0;
        }
    }

    void onOffer(long head, long context, long transfer, MemorySegment buffer, long offset, int length) {
        if (length != Frame.OFFER_BYTES || transfer != messagesReceived + 1) {
            throw new ProtocolViolation("a malformed offer");
        }
        Bytes.copy(buffer, offset, offerPayload, 0, length);
        Arrival arrival = new Arrival(envelope(head, context, offerWords.getLong(0)));
        long bytes = arrival.envelope.bytes();
        boolean pushed = (head & Frame.PUSHED) != 0;
        long slot = offerWords.getLong(Long.BYTES);
        if (pushed && (!peer.outbox.fitsPush(bytes) || slot != Frame.NONE || (head & Frame.ON_DEVICE) != 0)) {
            throw new ProtocolViolation("a message that it may not push");
        }
        Download download = new Download(arrival, slot, head);
        arrival.download = download;
        downloads.put(transfer, download);
        owedBytes += pushed ? Unmatched.cost(context, bytes) : 0;
        Receive receive = engine.posted.take(context, peer.rank, arrival.envelope.tag());
        if (receive != null) {
            arrival.deliverTo(receive);
        } else {
            if (pushed) {
                checkCredit();
                download.buffer(Allocator.allocateAnywhere((int) bytes));
            }
            engine.unmatched.hold(arrival);
        }
        repay();
    }

    Download streaming(long transfer) {
        Download download = lastStream != null && lastStreamNumber == transfer ? lastStream : downloads.get(transfer);
        if (download == null || !download.isStreaming()) {
            throw new ProtocolViolation("bytes of the transfer " + transfer + ", which were not asked for");
        }
        lastStream = download;
        lastStreamNumber = transfer;
        return download;
    }

    void onEnd(long transfer) {
        streaming(transfer).endStream();
    }

    void onAbort(long transfer) {
        // An unknown transfer has been answered already.
        @Nullable Download download = downloads.get(transfer);
        if (download != null) {
            download.abandon(this::withdrawn, false);
            peer.outbox.control(Frame.DECLINE, 0, transfer);
        }
    }

    Failure withdrawn(Operation receive) {
        return new Failure(receive.subject() + " failed, because rank " + receive.group.rankOf(peer.rank)
                + " took the message back: its send timed out, was interrupted or lost its memory");
    }

    void forget(long transfer) {
        downloads.remove(transfer);
        lastStream = null;
    }

    /** Buffers an offer that nothing has asked for. */
    void fetchNow(long transfer) {
        engine.unmatched.pullNow(Objects.requireNonNull(downloads.get(transfer)).arrival);
    }

    void fail(long transfer, Reason failure) {
        @Nullable Download download = downloads.get(transfer);
        if (download != null) {
            download.abandon(failure, false);
        }
    }

    void failAll(Reason failure, boolean peerMayStillRun) {
        for (Download download : List.copyOf(downloads.values())) {
            download.abandon(failure, peerMayStillRun);
        }
    }
}
