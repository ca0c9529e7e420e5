package io.rankwire.internal.channel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Checks the {@link Frame}s that come from one peer, and passes them on as verbs. */
final class FrameDecoder implements Endpoint.Receiver {
    private static final int MAX_DIAGNOSIS_BYTES = 4 << 20;

    private final int peer;
    private final MessageListener messages;
    private final TransferListener transfers;
    private final ByteBuffer offerWords = Frame.newOffer();
    private final MemorySegment offerPayload = MemorySegment.ofBuffer(offerWords);
    private final Envelope envelope = new Envelope();
    private long messagesReceived;
    private long[] shape = {0};
    private Datatype measuredDtype = Datatype.INT8;
    private long measuredBytes;
    private @Nullable ByteArrayOutputStream diagnosis;

    long countedFrames;

    FrameDecoder(int peer, MessageListener messages, TransferListener transfers) {
        this.peer = peer;
        this.messages = messages;
        this.transfers = transfers;
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        countedFrames += Frame.isCounted(head) ? 1 : 0;
        int tag = Frame.tag(head);
        switch (Frame.kind(head)) {
            case Frame.EAGER -> messages.onEager(envelope(head, context, length), buffer, offset);
            case Frame.INLINE -> messages.onInline(context, tag, Frame.detail(head), value, buffer, offset, length);
            case Frame.OFFER -> onOffer(head, context, value, buffer, offset, length);
            case Frame.ACCEPT -> transfers.onAccept(value, tag, context);
            case Frame.END -> transfers.onStreamEnd(value);
            case Frame.ANSWER -> transfers.onAnswer(value, tag != 0);
            case Frame.CREDIT -> messages.onCredit(value);
            case Frame.SHAPE -> onShape(bytes(buffer, offset, length));
            case Frame.WITHDRAW -> transfers.onWithdrawn(value);
            case Frame.STEP ->
                transfers.onStep(value, context != 0, tag, ByteBuffer.wrap(bytes(buffer, offset, length)));
            case Frame.MEMO -> transfers.onMemo(ByteBuffer.wrap(bytes(buffer, offset, length)));
            case Frame.LEAVE -> messages.onLeft(context, text(buffer, offset, length));
            case Frame.REVOKE -> messages.onRevoke(context, value, tag, text(buffer, offset, length));
            case Frame.REPAIR -> messages.onRepair(context, value, text(buffer, offset, length));
            case Frame.BYE -> messages.onBye();
            case Frame.DISMISS -> messages.onDismissed(text(buffer, offset, length), tag != 0);
            case Frame.EXITING -> messages.onExiting(text(buffer, offset, length));
            case Frame.HEARTBEAT -> {}
            case Frame.DIAGNOSIS -> onDiagnosis(bytes(buffer, offset, length), tag != 0);
            default -> throw new ProtocolViolation("a frame of the unknown kind " + Frame.kind(head));
        }
    }

    private static byte[] bytes(MemorySegment buffer, long offset, int length) {
        return buffer.asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE);
    }

    private static String text(MemorySegment buffer, long offset, int length) {
        return new String(bytes(buffer, offset, length), StandardCharsets.UTF_8);
    }

    private void onShape(byte[] payload) {
        if (payload.length % Long.BYTES != 0 || payload.length / Long.BYTES > Shapes.MAX_DIMENSIONS) {
            throw new ProtocolViolation("a shape of " + payload.length + " bytes");
        }
        shape = MemorySegment.ofArray(payload).toArray(Frame.LONG);
        measure(Datatype.INT8);
    }

    /** Whether a shape is possible depends on the dtype, even if it has no elements. */
    private long measure(Datatype dtype) {
        try {
            measuredBytes = Shapes.byteSize(dtype, shape);
            measuredDtype = dtype;
            return measuredBytes;
        } catch (IllegalArgumentException e) {
            throw new ProtocolViolation("an impossible shape");
        }
    }

    private Envelope envelope(long head, long context, long bytes) {
        Datatype dtype = Frame.dtype(head);
        boolean shaped = (head & Frame.SHAPED) != 0;
        if ((head | bytes) < 0
                || (bytes & (dtype.byteSize() - 1)) != 0
                || (shaped && bytes != (dtype == measuredDtype ? measuredBytes : measure(dtype)))) {
            throw new ProtocolViolation("a message whose tag, size and shape do not agree");
        }
        return envelope.set(peer, context, Frame.tag(head), dtype, shaped ? shape : null, bytes, ++messagesReceived);
    }

    private void onOffer(long head, long context, long transfer, MemorySegment buffer, long offset, int length) {
        if (length != Frame.OFFER_BYTES || transfer != messagesReceived + 1) {
            throw new ProtocolViolation("a malformed offer");
        }
        Bytes.copy(buffer, offset, offerPayload, 0, length);
        messages.onOffer(
                envelope(head, context, offerWords.getLong(0)), Frame.protocol(head), offerWords.getLong(Long.BYTES));
    }

    private void onDiagnosis(byte[] piece, boolean more) {
        ByteArrayOutputStream whole = diagnosis == null ? new ByteArrayOutputStream() : diagnosis;
        if (whole.size() + piece.length > MAX_DIAGNOSIS_BYTES) {
            throw new ProtocolViolation("a diagnosis over the limit of " + MAX_DIAGNOSIS_BYTES + " bytes");
        }
        whole.writeBytes(piece);
        diagnosis = more ? whole : null;
        if (!more) {
            messages.onDiagnosis(whole.toByteArray());
        }
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {
        transfers.onStream(transfer, buffer, offset, length);
    }

    @Override
    public @Nullable ByteBuffer bulkTarget(long transfer, int length) {
        return transfers.streamTarget(transfer, length);
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {
        transfers.onStreamPlaced(transfer, length);
    }
}
