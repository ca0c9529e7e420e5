package io.rankwire.internal.store.client;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreLimits;
import io.rankwire.internal.store.wire.Op;
import io.rankwire.internal.store.wire.Outbox;
import io.rankwire.internal.store.wire.Protocol;
import io.rankwire.internal.store.wire.StoreChannel;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.Arrays;

/**
 * A client's end of one connection. One thread uses it at a time, and any may close it. The socket does not block,
 * since an interrupt would close one that does.
 *
 * <p>A step that outlasts the deadline throws {@link SocketTimeoutException}. One that is interrupted carries on for
 * the grace period, and then throws a plain {@link InterruptedIOException}. The flag is always left set.
 */
final class ClientConnection implements Closeable {
    private static final int READ_BYTES = 16 << 10;

    private final InetAddress localAddress;
    private final StoreChannel stream;
    private final Selector selector;
    private final SelectionKey registration;
    private final Outbox requests = new Outbox();
    private final ByteBuffer input =
            ByteBuffer.allocate(READ_BYTES).order(LITTLE_ENDIAN).flip();
    private Deadline deadline;

    /** Takes over a connection that has been greeted. */
    ClientConnection(Connection greeted, Deadline deadline) throws IOException {
        this.deadline = deadline;
        this.localAddress = greeted.localAddress();
        try {
            this.stream = new StoreChannel(greeted);
            this.selector = Selector.open();
            this.registration = stream.register(selector);
        } catch (IOException e) {
            greeted.close();
            throw e;
        }
    }

    boolean isOpen() {
        return selector.isOpen();
    }

    InetAddress localAddress() {
        return localAddress;
    }

    /** Sets the deadline of the steps that follow. */
    void until(Deadline next) {
        deadline = next;
    }

    /** Starts a request, which is sent when a reply is first read. */
    Outbox request(Op op) {
        return requests.op(op);
    }

    int readByte() throws IOException {
        return Byte.toUnsignedInt(need(1).get());
    }

    long readLong() throws IOException {
        return need(Long.BYTES).getLong();
    }

    byte[] readValue() throws IOException {
        return readRaw(Protocol.checkLength(readLong(), StoreLimits.VALUE_BYTES, "the length of a value"));
    }

    Key readKey() throws IOException {
        return new Key(readRaw(Protocol.checkLength(readLong(), StoreLimits.KEY_BYTES, "the length of a key")));
    }

    private byte[] readRaw(int length) throws IOException {
        byte[] bytes = new byte[Math.min(length, READ_BYTES)];
        for (int filled = 0; filled < length; ) {
            int arrived = Math.min(need(1).remaining(), length - filled);
            if (filled + arrived > bytes.length) {
                bytes = Arrays.copyOf(bytes, Math.min(length, 2 * bytes.length));
            }
            input.get(bytes, filled, arrived);
            filled += arrived;
        }
        return bytes;
    }

    /** Waits for a reply to begin. Returns false when the limit has passed, or at once on an interrupt. */
    boolean awaitReply(Deadline limit) throws IOException {
        flush();
        while (!input.hasRemaining() && !fill()) {
            if (limit.hasPassed() || Thread.currentThread().isInterrupted()) {
                return false;
            }
            select(SelectionKey.OP_READ, limit);
        }
        return true;
    }

    private ByteBuffer need(int bytes) throws IOException {
        flush();
        while (input.remaining() < bytes) {
            if (!fill()) {
                block(SelectionKey.OP_READ);
            }
        }
        return input;
    }

    private void flush() throws IOException {
        while (!stream.send(requests)) {
            block(SelectionKey.OP_WRITE);
        }
    }

    private boolean fill() throws IOException {
        int read = stream.read(input.compact());
        input.flip();
        if (read < 0) {
            throw new EOFException("the other end closed the connection");
        }
        return read > 0;
    }

    private void block(int readiness) throws IOException {
        Deadline grace = null;
        try {
            do {
                if (Thread.interrupted() && grace == null) {
                    grace = Deadline.afterNanos(Deadline.GRACE_NANOS);
                }
                if (grace != null && grace.earlier(deadline).hasPassed()) {
                    throw new InterruptedIOException();
                }
                if (deadline.hasPassed()) {
                    throw new SocketTimeoutException("no answer");
                }
            } while (!select(readiness, grace == null ? deadline : grace.earlier(deadline)));
        } finally {
            if (grace != null) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private boolean select(int readiness, Deadline limit) throws IOException {
        try {
            registration.interestOps(readiness);
            selector.selectedKeys().clear();
            return selector.select(limit.sliceMillis()) > 0;
        } catch (ClosedSelectorException | CancelledKeyException e) {
            throw new AsynchronousCloseException();
        }
    }

    @Override
    public void close() {
        stream.close();
        try {
            selector.close();
        } catch (IOException ignored) {
            // Its descriptors are freed all the same.
        }
    }
}
