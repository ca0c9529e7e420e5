package io.rankwire.internal.engine;

import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The frames that engines exchange. The head word is {@code kind:8 dtype:8 flags:16 tag:32}, from the lowest bit up.
 *
 * <pre>
 * kind       context   value       payload
 * EAGER      group     -           the tensor's bytes
 * NOTE       group     anything    a collective's {@link Notes}; {@link NoteBoard} has its head word
 * SHAPE      -         -           the dimensions of later messages that have the SHAPED flag
 * OFFER      group     transfer    size, and the offset of a {@link SharedCopy} slot or -1
 * ACCEPT     target    transfer    -       the target's shared offset, or -1 to have the bytes streamed
 * END        -         transfer    -       all its bulk bytes have been sent
 * FINISHED   -         transfer    -       the receiver is done with the offer
 * DECLINE    -         transfer    -       the receiver will never take it
 * ABORT      -         transfer    -       the sender takes it back
 * LAST       group     -           text    no more messages in this group; for the world, in any group
 * REVOKE     group     collective  text    this and later collectives fail; the tag is the lost rank, or -1
 * BYE        -         -           -       nothing is left to send or receive
 * FAREWELL   -         evicts      text    the link is being dropped, and why; 1 if the sender goes on without us
 * CREDIT     -         bytes       -       more room for EAGER frames and pushed offers, or less
 * HEARTBEAT  -         -           -
 * DIAGNOSIS  -         -           a piece of a message between investigators; the MORE flag is on all but the last
 * MOVE       -         transfer    ticket  a step of a {@link DeviceSend}, which is the tag; or a memo between movers
 * </pre>
 */
final class Frame {
    static final int EAGER = 1;
    static final int SHAPE = 2;
    static final int NOTE = 16;
    static final int OFFER = 3;
    static final int ACCEPT = 4;
    static final int END = 5;
    static final int FINISHED = 6;
    static final int DECLINE = 7;
    static final int ABORT = 8;
    static final int LAST = 9;
    static final int REVOKE = 10;
    static final int BYE = 11;
    static final int FAREWELL = 12;
    static final int CREDIT = 13;
    static final int HEARTBEAT = 14;
    static final int DIAGNOSIS = 15;
    static final int MOVE = 17;

    static final int MOVE_PROPOSE = 0;
    static final int MOVE_START = 1;
    static final int MOVE_STOP = 2;
    static final int MOVE_DONE = 3;
    static final int MOVE_FAILED = 4;
    static final int MOVE_MEMO = 5;

    static final long SHAPED = 1 << 16;
    static final long MORE = 1 << 17;

    /** On an offer whose bytes are on a GPU. */
    static final long ON_DEVICE = 1 << 18;

    /** On an offer whose bytes follow unasked, so that nothing accepts it. */
    static final long PUSHED = 1 << 20;

    static final int OFFER_BYTES = 16;
    static final long NONE = -1;
    static final int MAX_TEXT_CHARACTERS = 2000;
    static final int MAX_DIAGNOSIS_BYTES = 4 << 20;

    static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    static final MemorySegment EMPTY = MemorySegment.NULL;

    private static final Datatype[] DTYPES = Datatype.values();

    private Frame() {}

    static ByteBuffer newOffer() {
        return ByteBuffer.allocate(OFFER_BYTES).order(LONG.order());
    }

    static long head(int kind, int tag) {
        return kind | (long) tag << 32;
    }

    @SuppressWarnings("EnumOrdinal")
    static long head(int kind, Datatype dtype, long[] shape, int tag) {
        return head(kind, tag) | dtype.ordinal() << 8 | (shape.length == 1 ? 0 : SHAPED);
    }

    static int kind(long head) {
        return (int) head & 0xFF;
    }

    static int tag(long head) {
        return (int) (head >>> 32);
    }

    static Datatype dtype(long head) {
        int ordinal = (int) head >>> 8 & 0xFF;
        if (ordinal >= DTYPES.length) {
            throw new ProtocolViolation("the unknown dtype " + ordinal);
        }
        return DTYPES[ordinal];
    }

    /** Returns whether a frame can end a wait, and so counts as in flight when ranks look for a deadlock. */
    static boolean isCounted(long head) {
        return kind(head) < CREDIT || kind(head) > DIAGNOSIS;
    }
}
