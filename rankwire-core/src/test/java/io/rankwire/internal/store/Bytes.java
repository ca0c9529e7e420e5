package io.rankwire.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.HexFormat;
import java.util.Random;

/** Ways to write down bytes, which share no code with the stores. */
public final class Bytes {
    private Bytes() {}

    static byte[] utf8(String text) {
        return text.getBytes(UTF_8);
    }

    /** Reads words apart by spaces: hex digits, {@code 'text}, or {@code #n} for a little-endian 64-bit number. */
    public static byte[] wire(String words) {
        var bytes = new ByteArrayOutputStream();
        for (String word : words.strip().split("\\s+", -1)) {
            if (word.startsWith("'")) {
                bytes.writeBytes(utf8(word.substring(1)));
            } else if (word.startsWith("#")) {
                long swapped = Long.reverseBytes(Long.parseLong(word.substring(1)));
                bytes.writeBytes(HexFormat.of().parseHex(HexFormat.of().toHexDigits(swapped)));
            } else {
                bytes.writeBytes(HexFormat.of().parseHex(word));
            }
        }
        return bytes.toByteArray();
    }

    static byte[] random(long seed, int length) {
        byte[] bytes = new byte[length];
        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    /** Returns a copy with a few bytes changed, dropped or inserted, and maybe the end cut off. */
    static byte[] mutate(byte[] original, Random random) {
        var mutant = new ByteArrayOutputStream();
        int length = random.nextInt(4) == 0 ? random.nextInt(original.length) : original.length;
        for (int i = 0; i < length; i++) {
            switch (random.nextInt(2 * original.length)) {
                case 0 -> mutant.write(random.nextInt(256));
                case 1 -> mutant.write(0xFF);
                case 2 -> {}
                case 3 -> mutant.writeBytes(new byte[] {(byte) random.nextInt(20), original[i]});
                default -> mutant.write(original[i]);
            }
        }
        return mutant.toByteArray();
    }
}
