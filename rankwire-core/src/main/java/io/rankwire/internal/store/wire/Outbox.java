package io.rankwire.internal.store.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.rankwire.internal.store.Key;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Encodes requests or replies and holds them until a channel takes them. Small fields are gathered, so that they leave
 * in one write. Larger arrays are not copied, and must not change until they have left. For one thread at a time.
 */
public final class Outbox {
    private static final int CHUNK_BYTES = 1024;
    private static final int COPIED_BYTES = 128;

    /** The JDK copies all that it is offered into native memory, however little the socket then takes. */
    private static final int WRITE_BYTES = 128 << 10;

    private final ArrayDeque<ByteBuffer> ready = new ArrayDeque<>();
    private @Nullable ByteBuffer chunk;

    public Outbox op(Op op) {
        return putByte(op.code);
    }

    public Outbox putByte(int value) {
        room(1).put((byte) value);
        return this;
    }

    public Outbox putInt(int value) {
        room(Integer.BYTES).putInt(value);
        return this;
    }

    public Outbox putLong(long value) {
        room(Long.BYTES).putLong(value);
        return this;
    }

    public Outbox putRaw(byte[] bytes) {
        if (bytes.length <= COPIED_BYTES) {
            room(bytes.length).put(bytes);
        } else {
            seal();
            ready.add(ByteBuffer.wrap(bytes));
        }
        return this;
    }

    public Outbox putValue(byte[] value) {
        return putLong(value.length).putRaw(value);
    }

    public Outbox putKey(Key key) {
        return putValue(key.bytes());
    }

    public Outbox putKeys(List<Key> keys) {
        putLong(keys.size());
        for (Key key : keys) {
            putKey(key);
        }
        return this;
    }

    public boolean isEmpty() {
        return ready.isEmpty() && (chunk == null || chunk.position() == 0);
    }

    /** Writes what the channel takes without blocking, and returns whether that was everything. */
    public boolean writeTo(WritableByteChannel channel) throws IOException {
        seal();
        for (ByteBuffer next; (next = ready.peek()) != null; ready.remove()) {
            while (next.hasRemaining()) {
                int written = channel.write(next.slice(next.position(), Math.min(next.remaining(), WRITE_BYTES)));
                if (written == 0) {
                    return false;
                }
                next.position(next.position() + written);
            }
        }
        return true;
    }

    private ByteBuffer room(int bytes) {
        if (chunk == null || chunk.remaining() < bytes) {
            seal();
            chunk = ByteBuffer.allocate(CHUNK_BYTES).order(LITTLE_ENDIAN);
        }
        return chunk;
    }

    /** Queues what has been gathered, and keeps the rest of the chunk for later fields. */
    private void seal() {
        if (chunk != null && chunk.position() > 0) {
            ready.add(chunk.slice(0, chunk.position()));
            chunk = chunk.slice().order(LITTLE_ENDIAN);
        }
    }
}
