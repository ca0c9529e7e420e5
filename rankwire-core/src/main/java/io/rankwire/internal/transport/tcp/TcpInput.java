package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import java.nio.channels.ReadableByteChannel;

/** Parses {@link TcpFrame}s. */
final class TcpInput extends SocketInput {
    TcpInput(ReadableByteChannel channel, boolean inPlace, int capacity) {
        super(channel, inPlace, capacity);
    }

    @Override
    protected int parseFrame(Endpoint.Receiver receiver, int at, int available) {
        if (available < TcpFrame.HEADER_BYTES) {
            return 0;
        }
        int word = words.getInt(at);
        int length = word & ~TcpFrame.BULK;
        int limit = word < 0 ? TcpFrame.MAX_BULK_BYTES : TcpFrame.payloadLimit(capacity);
        if (length > limit) {
            throw new ProtocolViolation("a frame of " + length + " bytes, over the limit of " + limit);
        }
        long value = words.getLong(at + TcpFrame.VALUE);
        if (word < 0) {
            expectBulk(value, length);
            return TcpFrame.HEADER_BYTES;
        }
        if (available - TcpFrame.HEADER_BYTES < length) {
            return 0;
        }
        long head = words.getLong(at + TcpFrame.HEAD);
        receiver.onFrame(head, words.getLong(at + TcpFrame.CONTEXT), value, buffer, at + TcpFrame.HEADER_BYTES, length);
        return TcpFrame.HEADER_BYTES + length;
    }
}
