package io.rankwire.internal.store.wire;

import io.rankwire.internal.connect.Connection;
import java.io.IOException;
import java.net.ProtocolException;

/** The constants that the requests of {@link Op} and their replies carry. */
public final class Protocol {
    public static final int MAGIC = 0x3C85F7CE;

    public static final int READY = 0;
    public static final int NOT_READY = 1;
    public static final int CANCELLED = 1;

    // The verdicts are i64s that spell "RWTOKEN" and a sign. No length is that large, so a client that expects a value
    // can tell them from one.
    public static final long TOKEN_ACCEPTED = 0x2B4E454B4F545752L; // +
    public static final long TOKEN_UNKNOWN = 0x2D4E454B4F545752L; // -, from a server that has none
    public static final long TOKEN_REQUIRED = 0x3F4E454B4F545752L; // ?, to any request that comes before the proof

    private Protocol() {}

    /** Reads the request that opens every connection to a store, and returns whether it is that. */
    public static boolean isOpenedBy(Connection caller) throws IOException {
        return caller.read(1, Connection.NO_LIMIT).get() == Op.VALIDATE.code
                && caller.read(Integer.BYTES, Connection.NO_LIMIT).getInt() == MAGIC;
    }

    /** Checks a u64 from the wire before anything is sized by it. */
    public static int checkLength(long length, int limit, String what) throws ProtocolException {
        if (length < 0 || length > limit) {
            throw new ProtocolException(what + " is " + Long.toUnsignedString(length) + ", over the limit of " + limit);
        }
        return (int) length;
    }
}
