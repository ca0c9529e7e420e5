package io.rankwire.internal.store.server;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreLimits;
import io.rankwire.internal.store.wire.Op;
import io.rankwire.internal.store.wire.Protocol;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads one request from bytes that arrive in any pieces. A length is checked as soon as it is read, and memory is
 * taken only for bytes that have arrived.
 */
final class RequestParser {
    private enum Part {
        COUNT,
        LENGTH,
        CONTENT
    }

    private static final byte[] EMPTY = {};

    private final Op op;
    private final List<byte[]> fields = new ArrayList<>();
    private int fieldCount;
    private int unspentBytes = StoreLimits.REQUEST_BYTES;

    /** What is being read, or null once the request is whole. */
    private @Nullable Part part;

    private byte[] partBytes = EMPTY;
    private int partLength;
    private int filled;

    /** Starts after the op byte. */
    RequestParser(Op op) {
        this.op = op;
        if (op.repeats) {
            expect(Part.COUNT, Long.BYTES);
        } else {
            fieldCount = op.fieldCount();
            expectField();
        }
    }

    /** Takes bytes up to the end of the request, and returns whether it is whole. */
    boolean feed(ByteBuffer input) throws ProtocolException {
        while (part != null) {
            int arrived = Math.min(input.remaining(), partLength - filled);
            if (filled + arrived > partBytes.length) {
                partBytes = Arrays.copyOf(partBytes, Math.min(partLength, 2 * (filled + arrived)));
            }
            input.get(partBytes, filled, arrived);
            filled += arrived;
            if (filled < partLength) {
                return false;
            }
            switch (part) {
                case COUNT -> {
                    int count =
                            Protocol.checkLength(decode(partBytes), StoreLimits.KEYS_PER_REQUEST, "the number of keys");
                    fieldCount = count * op.fieldCount();
                    expectField();
                }
                case LENGTH -> expect(Part.CONTENT, spend(decode(partBytes)));
                case CONTENT -> {
                    fields.add(partBytes);
                    expectField();
                }
            }
        }
        return true;
    }

    private int spend(long length) throws ProtocolException {
        int bytes = op.field(fields.size()) == Op.Field.KEY
                ? Protocol.checkLength(length, StoreLimits.KEY_BYTES, "the length of a key")
                : Protocol.checkLength(length, StoreLimits.VALUE_BYTES, "the length of a value");
        unspentBytes -= bytes;
        if (unspentBytes < 0) {
            throw new ProtocolException("a request is over the limit of " + StoreLimits.REQUEST_BYTES + " bytes");
        }
        return bytes;
    }

    private void expectField() {
        if (fields.size() == fieldCount) {
            part = null;
            return;
        }
        switch (op.field(fields.size())) {
            case KEY, VALUE -> expect(Part.LENGTH, Long.BYTES);
            case INT -> expect(Part.CONTENT, Integer.BYTES);
            case LONG -> expect(Part.CONTENT, Long.BYTES);
        }
    }

    private void expect(Part next, int length) {
        part = next;
        partLength = length;
        partBytes = EMPTY;
        filled = 0;
    }

    private static long decode(byte[] number) {
        ByteBuffer buffer = ByteBuffer.wrap(number).order(LITTLE_ENDIAN);
        return number.length == Integer.BYTES ? buffer.getInt() : buffer.getLong();
    }

    Op op() {
        return op;
    }

    int fieldCount() {
        return fieldCount;
    }

    byte[] bytes(int field) {
        return fields.get(field);
    }

    long number(int field) {
        return decode(fields.get(field));
    }

    Key key(int field) {
        return new Key(fields.get(field));
    }

    /** Returns all the fields as keys. */
    List<Key> keys() {
        List<Key> keys = new ArrayList<>(fields.size());
        for (byte[] field : fields) {
            keys.add(new Key(field));
        }
        return keys;
    }
}
