package io.rankwire.internal.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Reads what an {@link Encoder} wrote. Every count is checked against the bytes that remain before it is used. */
public final class Decoder {
    /** The bytes are not the message that was expected. */
    public static final class Malformed extends RuntimeException {
        private static final long serialVersionUID = 1L;

        public Malformed(String what) {
            super(what);
        }
    }

    private final ByteBuffer bytes;

    public Decoder(byte[] message) {
        bytes = ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
    }

    public boolean getBoolean() {
        return need(1).get() != 0;
    }

    public <E extends Enum<E>> E getEnum(Class<E> type) {
        int ordinal = Byte.toUnsignedInt(need(1).get());
        E[] constants = type.getEnumConstants();
        if (ordinal >= constants.length) {
            throw new Malformed("a message of the unknown kind " + ordinal);
        }
        return constants[ordinal];
    }

    public int getInt() {
        return need(Integer.BYTES).getInt();
    }

    public long getLong() {
        return need(Long.BYTES).getLong();
    }

    public byte[] getBytes() {
        byte[] value = new byte[count()];
        bytes.get(value);
        return value;
    }

    public String getText() {
        return new String(getBytes(), UTF_8);
    }

    public <T> List<T> getList(Supplier<T> reader) {
        List<T> values = new ArrayList<>();
        for (int left = count(); left > 0; left--) {
            values.add(reader.get());
        }
        return values;
    }

    private int count() {
        int count = getInt();
        need(count);
        return count;
    }

    private ByteBuffer need(int length) {
        if (length < 0 || length > bytes.remaining()) {
            throw new Malformed("a message that ends early");
        }
        return bytes;
    }
}
