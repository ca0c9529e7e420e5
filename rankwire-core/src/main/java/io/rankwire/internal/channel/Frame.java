package io.rankwire.internal.channel;

import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The frames that carry a {@link Channel}'s verbs between engines. The head word is {@code kind:8 detail:24 tag:32}, from
 * the lowest bit up. For a message the detail is {@code dtype:8 shaped:1 protocol:7}.
 *
 * <pre>
 * kind       tag       context  value       payload
 * EAGER      tag       group    -           the tensor's bytes
 * SHAPE      -         -        -           the dimensions of later messages that are shaped
 * OFFER      tag       group    transfer    size, key
 * ACCEPT     protocol  key      transfer    -
 * END        -         -        transfer    -       all its bulk bytes have been sent
 * ANSWER     received  -        transfer    -
 * WITHDRAW   -         -        transfer    -
 * STEP       step      toSender transfer    ticket
 * MEMO       -         -        -           memo
 * INLINE     tag       group    anything    bytes   the detail is the label
 * LEAVE      -         group    -           text
 * REVOKE     lost rank group    collective  text
 * REPAIR     -         group    roll call   text
 * BYE        -         -        -           -
 * DISMISS    evicts    -        -           text
 * CREDIT     -         -        bytes       -
 * HEARTBEAT  -         -        -           -
 * DIAGNOSIS  more      -        -           a piece of a message; more is 1 on all but the last
 * EXITING    -         -        -           text
 * </pre>
 */
public final class Frame {
    public static final int EAGER = 1;
    public static final int SHAPE = 2;
    public static final int OFFER = 3;
    public static final int ACCEPT = 4;
    public static final int END = 5;
    public static final int ANSWER = 6;
    public static final int WITHDRAW = 7;
    public static final int STEP = 8;
    public static final int MEMO = 9;
    public static final int INLINE = 10;
    public static final int LEAVE = 11;
    public static final int REVOKE = 12;
    public static final int REPAIR = 13;
    public static final int BYE = 14;
    public static final int DISMISS = 15;
    public static final int CREDIT = 16;
    public static final int HEARTBEAT = 17;
    public static final int DIAGNOSIS = 18;
    public static final int EXITING = 19;

    public static final long SHAPED = 1 << 16;
    public static final int PROTOCOL_SHIFT = 17;
    public static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    static final int OFFER_BYTES = 16;
    private static final Datatype[] DTYPES = Datatype.values();

    private Frame() {}

    public static long head(int kind, int tag) {
        return kind | (long) tag << 32;
    }

    public static long head(int kind, int detail, int tag) {
        return head(kind, tag) | (long) detail << 8;
    }

    @SuppressWarnings("EnumOrdinal")
    public static long head(int kind, Datatype dtype, long[] shape, int tag) {
        return head(kind, dtype.ordinal(), tag) | (shape.length == 1 ? 0 : SHAPED);
    }

    public static int kind(long head) {
        return (int) head & 0xFF;
    }

    static int detail(long head) {
        return (int) head >>> 8;
    }

    public static int tag(long head) {
        return (int) (head >>> 32);
    }

    static int protocol(long head) {
        return (int) head >>> PROTOCOL_SHIFT;
    }

    static Datatype dtype(long head) {
        int ordinal = detail(head) & 0xFF;
        if (ordinal >= DTYPES.length) {
            throw unknownDtype(ordinal);
        }
        return DTYPES[ordinal];
    }

    private static ProtocolViolation unknownDtype(int ordinal) {
        return new ProtocolViolation("the unknown dtype " + ordinal);
    }

    /** Returns whether a frame can end a wait, and so counts as in flight when ranks look for a deadlock. */
    public static boolean isCounted(long head) {
        return kind(head) < CREDIT;
    }

    static ByteBuffer newOffer() {
        return ByteBuffer.allocate(OFFER_BYTES).order(LONG.order());
    }
}
