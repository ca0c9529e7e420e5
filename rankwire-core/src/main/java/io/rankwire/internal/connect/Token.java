package io.rankwire.internal.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * A job's shared secret. It never travels: each end of a connection sends a fresh challenge, and proves that it knows
 * the secret by an HMAC-SHA256 over its role and both challenges.
 */
public final class Token {
    static final int CHALLENGE_BYTES = 16;
    public static final int PROOF_BYTES = 32;
    private static final String ALGORITHM = "HmacSHA256";
    private static final SecureRandom RANDOM = new SecureRandom();

    private final SecretKeySpec key;

    /** Creates a token from a secret that is not empty. */
    public Token(String secret) {
        this.key = new SecretKeySpec(secret.getBytes(UTF_8), ALGORITHM);
    }

    static byte[] challenge() {
        byte[] challenge = new byte[CHALLENGE_BYTES];
        RANDOM.nextBytes(challenge);
        return challenge;
    }

    /** Returns the proof for one end. The role names the protocol and the end, so no proof can be sent back. */
    public byte[] prove(String role, byte[] clientChallenge, byte[] serverChallenge) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            mac.update(clientChallenge);
            mac.update(serverChallenge);
            return mac.doFinal(role.getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this Java runtime lacks " + ALGORITHM, e);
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
