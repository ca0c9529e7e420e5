package io.rankwire.gloo.internal.wire;

/**
 * The start of each of Gloo's frames, little-endian. Only {@link #DATA} has a payload.
 *
 * <pre>
 *   total:8 opcode:8 slot:8 unused:8 length:8 unused:8
 * </pre>
 *
 * A sender announces each message with {@link #SEND_READY}, and writes its bytes once it has a {@link #RECV_READY} for that
 * slot. Within a slot all three kinds pair up in order.
 *
 * @param length the size of the message, or of the receive
 */
record Header(int opcode, long slot, long length) {
    static final int DATA = 1;
    static final int SEND_READY = 2;
    static final int RECV_READY = 3;

    static final int TOTAL = 0;
    static final int OPCODE = 8;
    static final int SLOT = 16;
    static final int LENGTH = 32;
    static final int BYTES = 48;

    long total() {
        return BYTES + (opcode == DATA ? length : 0);
    }
}
