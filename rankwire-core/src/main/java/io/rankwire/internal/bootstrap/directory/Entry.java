package io.rankwire.internal.bootstrap.directory;

import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Token;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;

/**
 * A rank's address as the store holds it. Others may be able to write to the store, so it is signed.
 *
 * <pre>
 *   signature  32 bytes: the token's HMAC over the rest and the store's key
 *   edition    8 bytes: counts the entries of one rank 0
 *   member     the rest
 * </pre>
 */
final class Entry {
    private static final String ROLE = "rankwire entry at ";
    private static final int HEADER_BYTES = Token.PROOF_BYTES + Long.BYTES;

    private Entry() {}

    static byte[] sign(Member rank, long edition, String key, Token token) {
        byte[] number = ByteBuffer.allocate(Long.BYTES).putLong(edition).array();
        byte[] member = rank.write(new Encoder()).toBytes();
        return ByteBuffer.allocate(HEADER_BYTES + member.length)
                .put(token.prove(ROLE + key, number, member))
                .put(number)
                .put(member)
                .array();
    }

    /** Returns nothing unless the token signed the entry for this key. */
    static Optional<Member> verify(byte[] entry, String key, Token token) {
        if (entry.length < HEADER_BYTES) {
            return Optional.empty();
        }
        byte[] signature = Arrays.copyOf(entry, Token.PROOF_BYTES);
        byte[] number = Arrays.copyOfRange(entry, Token.PROOF_BYTES, HEADER_BYTES);
        byte[] member = Arrays.copyOfRange(entry, HEADER_BYTES, entry.length);
        try {
            return token.accepts(signature, ROLE + key, number, member)
                    ? Optional.of(Member.read(new Decoder(member)))
                    : Optional.empty();
        } catch (Decoder.Malformed ofAnotherVersion) {
            return Optional.empty();
        }
    }

    /** Returns whether an entry is a later edition of another. That shows without the token. */
    static boolean follows(byte[] entry, byte[] earlier) {
        return entry.length > HEADER_BYTES
                && entry.length == earlier.length
                && Arrays.equals(entry, HEADER_BYTES, entry.length, earlier, HEADER_BYTES, earlier.length)
                && edition(entry) > edition(earlier);
    }

    private static long edition(byte[] entry) {
        return ByteBuffer.wrap(entry).getLong(Token.PROOF_BYTES);
    }
}
