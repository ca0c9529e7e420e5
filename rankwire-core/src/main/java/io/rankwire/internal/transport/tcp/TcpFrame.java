package io.rankwire.internal.transport.tcp;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The layout of a frame on a socket, little-endian.
 *
 * <pre>
 *   length:4 unused:4 head:8 context:8 value:8 payload:length
 * </pre>
 *
 * The top bit of the length marks bulk bytes; the value is then the transfer's number.
 */
final class TcpFrame {

    static final int HEAD = 8;
    static final int CONTEXT = 16;
    static final int VALUE = 24;

    /**
     * No less, as it is how far the kernel shifts a tensor within its pages. Some AMD processors copy over ten times more
     * slowly when that is 1 to 31 bytes.
     */
    static final int HEADER_BYTES = 32;

    static final int BULK = 1 << 31;

    /** Other frames and other transfers can get in between pieces of this size. */
    static final int MAX_BULK_BYTES = 1 << 20;

    private static final int ALL_BUFFERS_BYTES = 8 << 20;
    private static final int MIN_BUFFER_BYTES = 32 << 10;

    /** An array takes a system call per buffer. On loopback, long ones get slower below this size, and no faster above. */
    private static final int MAX_BUFFER_BYTES = 512 << 10;

    private static final int MAX_PAYLOAD_BYTES = 128 << 10;

    private TcpFrame() {}

    static ByteBuffer words(MemorySegment buffer) {
        return buffer.asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Returns the size of each of an endpoint's two buffers. */
    static int bufferBytes(int worldSize) {
        return Math.clamp(Integer.highestOneBit(ALL_BUFFERS_BYTES / worldSize), MIN_BUFFER_BYTES, MAX_BUFFER_BYTES);
    }

    /** Returns the largest payload of a frame that is not bulk. */
    static int payloadLimit(int bufferBytes) {
        return Math.min(bufferBytes / 2, MAX_PAYLOAD_BYTES);
    }
}
