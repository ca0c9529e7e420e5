package io.rankwire.internal.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.Collection;
import java.util.function.Consumer;

/** Builds a message for a {@link Decoder}. Numbers are little-endian; bytes, texts and lists follow a 4-byte count. */
public final class Encoder {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    public Encoder putBoolean(boolean value) {
        return put(value ? 1 : 0, 1);
    }

    /** Writes the ordinal as one byte. */
    @SuppressWarnings("EnumOrdinal")
    public Encoder putEnum(Enum<?> value) {
        return put(value.ordinal(), 1);
    }

    public Encoder putInt(int value) {
        return put(value, Integer.BYTES);
    }

    public Encoder putLong(long value) {
        return put(value, Long.BYTES);
    }

    public Encoder putBytes(byte[] value) {
        putInt(value.length);
        bytes.writeBytes(value);
        return this;
    }

    public Encoder putText(String value) {
        return putBytes(value.getBytes(UTF_8));
    }

    public <T> Encoder putList(Collection<T> values, Consumer<T> writer) {
        putInt(values.size());
        values.forEach(writer);
        return this;
    }

    public byte[] toBytes() {
        return bytes.toByteArray();
    }

    private Encoder put(long value, int length) {
        for (int i = 0; i < length; i++) {
            bytes.write((int) (value >>> (Byte.SIZE * i)));
        }
        return this;
    }
}
