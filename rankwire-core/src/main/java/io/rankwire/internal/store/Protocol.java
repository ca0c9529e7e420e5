package io.rankwire.internal.store;

import java.net.ProtocolException;

/** The constants that the requests of {@link Op} and their replies carry. */
final class Protocol {
    static final int MAGIC = 0x3C85F7CE;

    static final int READY = 0;
    static final int NOT_READY = 1;
    static final int CANCELLED = 1;

    // The verdicts are i64s that spell "RWTOKEN" and a sign. No length is that large, so a client that expects a value
    // can tell them from one.
    static final long TOKEN_ACCEPTED = 0x2B4E454B4F545752L; // +
    static final long TOKEN_WRONG = 0x214E454B4F545752L; // !
    static final long TOKEN_UNKNOWN = 0x2D4E454B4F545752L; // -, from a server that has none
    static final long TOKEN_REQUIRED = 0x3F4E454B4F545752L; // ?, to any request that comes before the proof

    static final String CLIENT_ROLE = "rankwire store client";
    static final String SERVER_ROLE = "rankwire store server";

    private Protocol() {}

    /** Checks a u64 from the wire before anything is sized by it. */
    static int checkLength(long length, int limit, String what) throws ProtocolException {
        if (length < 0 || length > limit) {
            throw new ProtocolException(what + " is " + Long.toUnsignedString(length) + ", over the limit of " + limit);
        }
        return (int) length;
    }
}
