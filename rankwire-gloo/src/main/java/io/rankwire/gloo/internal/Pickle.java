package io.rankwire.gloo.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Python's pickle of one {@code str}, in protocols 0 to 5. A pickle is a program for a stack machine. This accepts only
 * those that push one string, and runs nothing. The opcodes have the names that {@code pickletools} gives them.
 */
final class Pickle {
    private static final byte PROTO = (byte) 0x80;
    private static final byte FRAME = (byte) 0x95;
    private static final byte UNICODE = 'V';
    private static final byte SHORT_BINUNICODE = (byte) 0x8C;
    private static final byte BINUNICODE = 'X';
    private static final byte BINUNICODE8 = (byte) 0x8D;
    private static final byte PUT = 'p';
    private static final byte BINPUT = 'q';
    private static final byte MEMOIZE = (byte) 0x94;
    private static final byte STOP = '.';

    private static final byte WRITTEN_PROTOCOL = 4;
    private static final int WRITTEN_OVERHEAD_BYTES = 9;
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u(\\p{XDigit}{4})|U(\\p{XDigit}{8}))?");

    private Pickle() {}

    static byte[] ofString(byte[] utf8) {
        return ByteBuffer.allocate(Math.addExact(utf8.length, WRITTEN_OVERHEAD_BYTES))
                .order(LITTLE_ENDIAN)
                .put(PROTO)
                .put(WRITTEN_PROTOCOL)
                .put(BINUNICODE)
                .putInt(utf8.length)
                .put(utf8)
                .put(MEMOIZE)
                .put(STOP)
                .array();
    }

    /** Returns the string's bytes, which should be UTF-8, or nothing if this is not the pickle of a string. */
    static Optional<ByteBuffer> stringIn(byte[] pickle) {
        ByteBuffer in = ByteBuffer.wrap(pickle).order(LITTLE_ENDIAN);
        try {
            ByteBuffer text = switch (nextOpcode(in)) {
                case UNICODE -> unescape(line(in));
                case SHORT_BINUNICODE -> take(in, Byte.toUnsignedLong(in.get()));
                case BINUNICODE -> take(in, Integer.toUnsignedLong(in.getInt()));
                case BINUNICODE8 -> take(in, in.getLong());
                default -> throw new IllegalArgumentException("another type");
            };
            return nextOpcode(in) == STOP && !in.hasRemaining() ? Optional.of(text) : Optional.empty();
        } catch (BufferUnderflowException | IllegalArgumentException malformed) {
            return Optional.empty();
        }
    }

    /** Skips the opcodes that leave the stack as it is. */
    private static byte nextOpcode(ByteBuffer in) {
        while (true) {
            byte opcode = in.get();
            switch (opcode) {
                case PROTO, BINPUT -> in.get();
                case FRAME -> in.getLong();
                case PUT -> line(in);
                case MEMOIZE -> {}
                default -> {
                    return opcode;
                }
            }
        }
    }

    private static ByteBuffer take(ByteBuffer in, long length) {
        if (length < 0 || length > in.remaining()) {
            throw new BufferUnderflowException();
        }
        ByteBuffer part = in.slice(in.position(), (int) length);
        in.position(in.position() + (int) length);
        return part;
    }

    private static ByteBuffer line(ByteBuffer in) {
        int start = in.position();
        int length = 0;
        while (in.get() != '\n') {
            length++;
        }
        return in.slice(start, length);
    }

    /** Protocol 0 writes Latin-1, and an escape for each other code point and for the backslash. */
    private static ByteBuffer unescape(ByteBuffer line) {
        return UTF_8.encode(ESCAPE.matcher(ISO_8859_1.decode(line)).replaceAll(escape -> {
            String digits = escape.group(1) != null ? escape.group(1) : escape.group(2);
            int codePoint = digits == null ? -1 : HexFormat.fromHexDigits(digits);
            if (!Character.isValidCodePoint(codePoint) || Character.getType(codePoint) == Character.SURROGATE) {
                throw new IllegalArgumentException("no character");
            }
            return Matcher.quoteReplacement(Character.toString(codePoint));
        }));
    }
}
