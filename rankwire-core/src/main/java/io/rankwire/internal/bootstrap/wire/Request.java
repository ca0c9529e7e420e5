package io.rankwire.internal.bootstrap.wire;

import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.Token;

/** Why somebody calls a rank. In all protocol versions a request starts with the version, this, and for JOIN the rank. */
public enum Request {
    /** A rank asks rank 0 to be let in; a {@link JoinRequest} follows. */
    JOIN,
    /** A higher rank connects to a lower one; its number follows. */
    CONNECT,
    /** Somebody looks in. */
    INSPECT,
    /**
     * A process asks the one that had its rank whether it still holds it; its {@link Member} follows, and whether
     * only a running rank counts.
     */
    CLAIM;

    /** Returns the handshake that comes before every request. */
    public static Handshake handshake(String secret, boolean trustedNetwork) {
        return new Handshake("rank", new Token(secret), trustedNetwork);
    }

    public Encoder start() {
        return new Encoder().putInt(Handshake.PROTOCOL_VERSION).putEnum(this);
    }
}
