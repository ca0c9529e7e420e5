package io.rankwire.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Arrays;

/**
 * A job's shared secret. It never travels: each end of a connection sends a fresh challenge, and proves that it knows
 * the secret by an HMAC-SHA256 over its role and both challenges.
 */
public final class Token {
    static final int CHALLENGE_BYTES = 16;
    public static final int PROOF_BYTES = 32;
    private static final int HASH_BLOCK_BYTES = 64;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final byte[] key;

    /** Creates a token from a secret that is not empty. */
    public Token(String secret) {
        byte[] bytes = secret.getBytes(UTF_8);
        if (bytes.length == 0) {
            throw new IllegalArgumentException("the token is empty");
        }
        this.key = Arrays.copyOf(bytes.length > HASH_BLOCK_BYTES ? sha256().digest(bytes) : bytes, HASH_BLOCK_BYTES);
    }

    static byte[] challenge() {
        byte[] challenge = new byte[CHALLENGE_BYTES];
        RANDOM.nextBytes(challenge);
        return challenge;
    }

    /** Returns the proof for one end. The role names the protocol and the end, so no proof can be sent back. */
    public byte[] prove(String role, byte[] clientChallenge, byte[] serverChallenge) {
        MessageDigest inner = keyed(0x36);
        inner.update(clientChallenge);
        inner.update(serverChallenge);
        return keyed(0x5c).digest(inner.digest(role.getBytes(UTF_8)));
    }

    /** Starts one of the two hashes of RFC 2104. {@code Mac} would load four security providers, which takes 55 ms. */
    private MessageDigest keyed(int pad) {
        MessageDigest hash = sha256();
        for (byte next : key) {
            hash.update((byte) (next ^ pad));
        }
        return hash;
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java runtime has SHA-256", e);
        }
    }

    /** Checks the other end's proof, in constant time. */
    public boolean accepts(byte[] proof, String role, byte[] clientChallenge, byte[] serverChallenge) {
        return MessageDigest.isEqual(proof, prove(role, clientChallenge, serverChallenge));
    }

    @Override
    public String toString() {
        return "Token[hidden]";
    }
}
