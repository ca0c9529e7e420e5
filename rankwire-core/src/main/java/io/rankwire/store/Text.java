package io.rankwire.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.MismatchException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;

/** Converts between strings and UTF-8, and refuses what would not come back as the same text. */
final class Text {
    private Text() {}

    static byte[] encode(String text, String name) {
        Arguments.present(text, name)
                .codePoints()
                .filter(codePoint -> Character.getType(codePoint) == Character.SURROGATE)
                .findFirst()
                .ifPresent(half -> {
                    throw new IllegalArgumentException("the " + name + " has half a surrogate pair, "
                            + "U+%04X".formatted(half) + ", which UTF-8 cannot hold; cut strings between code points");
                });
        return text.getBytes(UTF_8);
    }

    static String decode(byte[] value, String key) {
        ByteBuffer bytes = ByteBuffer.wrap(value);
        try {
            return UTF_8.newDecoder().decode(bytes).toString();
        } catch (CharacterCodingException e) {
            throw new MismatchException("the value of the key \"" + key + "\" is not UTF-8 from byte "
                    + bytes.position() + " on; take the bytes as they are with get");
        }
    }
}
