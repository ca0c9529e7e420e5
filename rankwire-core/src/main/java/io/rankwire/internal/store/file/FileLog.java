package io.rankwire.internal.store.file;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreLimits;
import io.rankwire.internal.store.Table;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * PyTorch's file format, and a table that mirrors one file. The file is a log of records, with no header:
 *
 * <pre>
 * | u32 key length | key | u32 value length | value |      little-endian
 * </pre>
 *
 * <p>The last record of a key wins, and a record for {@code -/k} deletes {@code /k}. A writer that is killed may leave
 * part of a record at the end; readers ignore it and the next writer cuts it off. The caller holds the file's lock and
 * keeps other threads out.
 */
final class FileLog implements Table.Observer {
    private static final byte DELETED = '-';
    private static final int TAIL_BYTES = 64;
    private static final int READ_AHEAD_BYTES = 64 << 10;

    private final Table table = new Table(this);
    private ByteArrayOutputStream unwritten = new ByteArrayOutputStream();

    /** The end of the last whole record that the table reflects. */
    private long position;

    /** The bytes just before {@link #position}, by which another file under the same name gives itself away. */
    private byte[] tail = {};

    /** Brings the table up to date with the file and returns it. Changes to it are held until {@link #commit}. */
    Table catchUp(RandomAccessFile file) throws IOException {
        long size = file.length();
        if (size < position || !Arrays.equals(tail, readTail(file))) {
            throw new IOException("it was replaced or cut short while in use");
        }
        if (position < size) {
            try {
                replayUpTo(size, file);
            } finally {
                tail = readTail(file);
            }
        }
        return table;
    }

    private byte[] readTail(RandomAccessFile file) throws IOException {
        byte[] bytes = new byte[(int) Math.min(TAIL_BYTES, position)];
        file.seek(position - bytes.length);
        file.readFully(bytes);
        return bytes;
    }

    private void replayUpTo(long size, RandomAccessFile file) throws IOException {
        int wantedBytes = READ_AHEAD_BYTES;
        while (position < size) {
            byte[] chunk = new byte[(int) Math.min(wantedBytes, size - position)];
            file.seek(position);
            file.readFully(chunk);
            boolean reachesEnd = position + chunk.length == size;
            int neededBytes = replay(ByteBuffer.wrap(chunk).order(LITTLE_ENDIAN));
            if (reachesEnd) {
                break;
            }
            wantedBytes = Math.max(neededBytes, READ_AHEAD_BYTES);
        }
    }

    /** Applies the whole records in a chunk, and returns how many bytes the next is known to need. */
    private int replay(ByteBuffer chunk) throws IOException {
        while (chunk.remaining() >= Integer.BYTES) {
            int keyBytes = length(chunk.getInt(), 1, StoreLimits.KEY_BYTES + 1, "key");
            if (chunk.remaining() < keyBytes + Integer.BYTES) {
                return keyBytes + 2 * Integer.BYTES;
            }
            byte[] key = new byte[keyBytes];
            int valueBytes = length(chunk.get(key).getInt(), 0, StoreLimits.VALUE_BYTES, "value");
            int recordBytes = keyBytes + valueBytes + 2 * Integer.BYTES;
            if (chunk.remaining() < valueBytes) {
                return recordBytes;
            }
            byte[] value = new byte[valueBytes];
            chunk.get(value);
            if (key[0] == DELETED) {
                table.replay(new Key(Arrays.copyOfRange(key, 1, keyBytes)), null);
            } else {
                table.replay(new Key(key), value);
            }
            position += recordBytes;
        }
        return Integer.BYTES;
    }

    private int length(int length, int least, int most, String field) throws IOException {
        if (length < least || length > most) {
            throw new IOException("it is damaged or is not a store (the record at byte " + position + " claims a "
                    + field + " of " + Integer.toUnsignedString(length) + " bytes); remove it or choose another path");
        }
        return length;
    }

    @Override
    public void changed(Key key, byte @Nullable [] value) {
        if (value == null) {
            putLength(key.bytes().length + 1);
            unwritten.write(DELETED);
            unwritten.writeBytes(key.bytes());
            putLength(0);
        } else {
            putLength(key.bytes().length);
            unwritten.writeBytes(key.bytes());
            putLength(value.length);
            unwritten.writeBytes(value);
        }
    }

    private void putLength(int length) {
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            unwritten.write(length >>> shift);
        }
    }

    /** Appends the changes made since {@link #catchUp}, under the same exclusive lock. */
    void commit(RandomAccessFile file) throws IOException {
        if (unwritten.size() == 0) {
            return;
        }
        byte[] records = unwritten.toByteArray();
        unwritten = new ByteArrayOutputStream();
        try {
            if (file.length() > position) {
                file.setLength(position);
            }
            file.seek(position);
            file.write(records);
            position += records.length;
            tail = readTail(file);
        } catch (IOException e) {
            // The table is now ahead of the file, so the next call must read it all again.
            forget();
            throw e;
        }
    }

    /** Empties the file and the table. */
    void erase(RandomAccessFile file) throws IOException {
        forget();
        file.setLength(0);
    }

    private void forget() {
        table.clear();
        position = 0;
        tail = new byte[0];
    }
}
