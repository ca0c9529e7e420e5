package io.rankwire.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Token;
import java.util.Arrays;

/** Edits the entry in which rank 0 publishes its address. */
final class RankZeroEntry {
    static final String KEY = "rankwire/0/rank0";

    /** The token of a job whose entry a test signs. */
    static final String TOKEN = "correct-horse-battery-staple";

    private RankZeroEntry() {}

    /** Returns the entry with another port, and so with a wrong signature. */
    static byte[] withPort(byte[] entry, int port, int otherPort) {
        String text = new String(entry, ISO_8859_1);
        assertThat(text).contains(encode(port));
        return text.replace(encode(port), encode(otherPort)).getBytes(ISO_8859_1);
    }

    /** Returns the entry with the right signature. */
    static byte[] signed(byte[] entry) {
        byte[] rest = Arrays.copyOfRange(entry, Token.PROOF_BYTES, entry.length);
        byte[] signed =
                Arrays.copyOf(new Token(TOKEN).prove("rankwire entry at " + KEY, rest, new byte[0]), entry.length);
        System.arraycopy(rest, 0, signed, Token.PROOF_BYTES, rest.length);
        return signed;
    }

    private static String encode(int port) {
        return new String(new Encoder().putInt(port).toBytes(), ISO_8859_1);
    }
}
