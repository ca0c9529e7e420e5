package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.transport.tcp.SocketInput;
import java.nio.channels.ReadableByteChannel;

/** Parses {@link Header}s. A receiver gets each as the words opcode, slot and length, and then a payload as bulk bytes. */
final class FrameReader extends SocketInput {
    FrameReader(ReadableByteChannel channel, int capacity) {
        super(channel, true, capacity);
    }

    @Override
    protected int parseFrame(Endpoint.Receiver receiver, int at, int available) {
        if (available < Header.BYTES) {
            return 0;
        }
        long opcode = words.getLong(at + Header.OPCODE);
        if (opcode < Header.DATA || opcode > Header.RECV_READY) {
            throw new ProtocolViolation("a frame with the unknown opcode " + opcode);
        }
        Header header = new Header((int) opcode, words.getLong(at + Header.SLOT), words.getLong(at + Header.LENGTH));
        if (header.length() < 0 || words.getLong(at + Header.TOTAL) != header.total()) {
            throw new ProtocolViolation("a frame whose lengths do not agree");
        }
        expectBulk(header.slot(), header.total() - Header.BYTES);
        receiver.onFrame(opcode, header.slot(), header.length(), buffer, at, 0);
        return Header.BYTES;
    }
}
