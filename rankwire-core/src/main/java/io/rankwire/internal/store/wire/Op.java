package io.rankwire.internal.store.wire;

import io.rankwire.internal.connect.Handshake;
import org.jspecify.annotations.Nullable;

/**
 * The requests of PyTorch's TCP store, and the one that Rankwire adds for its token. A request is an op byte and its
 * fields, with no outer length and no error reply: a server that objects closes the connection. Integers are
 * little-endian.
 */
public enum Op {
    /** Opens every connection, with {@link Protocol#MAGIC}. No reply. */
    VALIDATE(0, false, Field.INT),
    /** No reply. */
    SET(1, false, Field.KEY, Field.VALUE),
    /** Takes the expected value and the desired one. Replies with a value. */
    COMPARE_SET(2, false, Field.KEY, Field.VALUE, Field.VALUE),
    /** Replies at once with the value, which is empty for an absent key. */
    GET(3, false, Field.KEY),
    /** Replies with the i64 total. */
    ADD(4, false, Field.KEY, Field.LONG),
    /** Replies with {@link Protocol#READY} or {@link Protocol#NOT_READY}. */
    CHECK(5, true, Field.KEY),
    /** Replies with {@link Protocol#READY} once all keys exist. */
    WAIT(6, true, Field.KEY),
    /** Replies with the i64 number of keys. */
    COUNT(7, false),
    /** Replies with an i64, 1 if the key existed. */
    DELETE(8, false, Field.KEY),
    /** No reply. */
    APPEND(9, false, Field.KEY, Field.VALUE),
    /** Replies at once with one value per key. */
    MULTI_GET(10, true, Field.KEY),
    /** No reply. */
    MULTI_SET(11, true, Field.KEY, Field.VALUE),
    /** Withdraws a wait or barrier, if one is pending. Always replies with {@link Protocol#CANCELLED}. */
    CANCEL_WAIT(12, false),
    /** Replies with the same u32. */
    PING(13, false, Field.INT),
    /** No reply. */
    QUEUE_PUSH(14, false, Field.KEY, Field.VALUE),
    /** Replies with the i64 length before the pop and, unless that is 0, a value. */
    QUEUE_POP(15, false, Field.KEY),
    /** Replies with an i64. */
    QUEUE_LENGTH(16, false, Field.KEY),
    /** Replies with a u64 count and that many keys. */
    LIST_KEYS(17, false),
    /** Adds 1 to a counter. Replies with {@link Protocol#READY} once that has reached the given number. */
    BARRIER(18, false, Field.KEY, Field.LONG),
    /**
     * Rankwire's own, right after {@link #VALIDATE}. Replies with {@link Protocol#TOKEN_UNKNOWN}, or with {@link
     * Protocol#TOKEN_ACCEPTED}, after which both ends do the {@link Handshake}. Another handshake needs another code.
     */
    AUTHENTICATE(0xF3, false);

    /** Keys and values are a u64 length and that many bytes. The others have a fixed size. */
    public enum Field {
        INT,
        LONG,
        KEY,
        VALUE
    }

    public final int code;

    /** Whether a u64 count comes first, and the fields then repeat that many times. */
    public final boolean repeats;

    @SuppressWarnings("ImmutableEnumChecker") // The array never leaves this class.
    private final Field[] fields;

    Op(int code, boolean repeats, Field... fields) {
        this.code = code;
        this.repeats = repeats;
        this.fields = fields;
    }

    public static @Nullable Op withCode(int code) {
        for (Op op : values()) {
            if (op.code == code) {
                return op;
            }
        }
        return null;
    }

    public int fieldCount() {
        return fields.length;
    }

    /** Returns the kind of a request's nth field, not counting the count. */
    public Field field(int index) {
        return fields[index % fields.length];
    }
}
