package io.rankwire.internal.store.server;

import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.wire.Op;
import io.rankwire.internal.store.wire.Outbox;
import io.rankwire.internal.store.wire.StoreChannel;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import org.jspecify.annotations.Nullable;

/**
 * The server's end of an admitted connection. It takes no request while a reply is stuck, so a client that does not read holds
 * up only itself, and holds one reply's worth of memory. Server thread only.
 */
final class ServerConnection implements StoreService.Client {
    /** How long a closing server stays for the {@code get} that usually follows a wait. */
    private static final long FOLLOW_UP_NANOS = 500_000_000;

    private final StoreChannel channel;
    private final SelectionKey registration;
    private final StoreService service;
    private final Outbox replies = new Outbox();
    private @Nullable RequestParser request;

    /** Bytes that were read, but not parsed because a reply was stuck. */
    private @Nullable ByteBuffer backlog;

    private @Nullable Deadline followUp;
    private boolean refused;

    /** Any thread may hand a connection to the server's. */
    ServerConnection(Connection admitted, Selector selector, StoreService service) throws IOException {
        this.channel = new StoreChannel(admitted);
        this.service = service;
        this.registration = channel.register(selector);
    }

    /** A socket has room at once, so the first turn comes even if only TLS holds a request. */
    void start() {
        registration.attach(this);
        registration.interestOps(SelectionKey.OP_WRITE).selector().wakeup();
    }

    /** Does what the socket allows without blocking, and closes the connection once it has ended. */
    void advance(ByteBuffer scratch) {
        try {
            do {
                step(scratch);
            } while (!isStuck() && channel.hasBufferedInput());
            registration.interestOps(isStuck() ? SelectionKey.OP_WRITE : SelectionKey.OP_READ);
        } catch (IOException e) {
            close();
        }
    }

    private boolean isStuck() {
        return backlog != null || !replies.isEmpty() || channel.hasPendingOutput();
    }

    private void step(ByteBuffer scratch) throws IOException {
        if (channel.send(replies)) {
            ByteBuffer input = backlog;
            backlog = null;
            if (input == null) {
                if (channel.read(scratch.clear()) < 0) {
                    throw new EOFException();
                }
                input = scratch.flip();
            }
            serve(input);
        }
    }

    private void serve(ByteBuffer input) throws IOException {
        try {
            while (!refused && input.hasRemaining()) {
                parse(input);
                if (!channel.send(replies)) {
                    if (input.hasRemaining()) {
                        backlog = ByteBuffer.allocate(input.remaining())
                                .put(input)
                                .flip();
                    }
                    return;
                }
            }
        } catch (ProtocolException | Failure e) {
            refuse();
        }
    }

    private void parse(ByteBuffer input) throws ProtocolException {
        RequestParser current = request;
        if (current == null) {
            Op op = Op.withCode(Byte.toUnsignedInt(input.get()));
            if (op == null) {
                throw new ProtocolException("unknown op");
            }
            current = new RequestParser(op);
        }
        if (!current.feed(input)) {
            request = current;
            return;
        }
        request = null;
        followUp = service.mayPrecedeMore(current) ? followUp : null;
        service.execute(current, this);
    }

    /** Ends our side only: closing with input unread would reset the connection, and could lose the verdict. */
    private void refuse() throws IOException {
        refused = true;
        request = null;
        followUp = null;
        service.withdraw(this);
        if (channel.send(replies)) {
            channel.shutdownOutput();
        }
    }

    @Override
    public Outbox replies() {
        return replies;
    }

    @Override
    public void released() {
        followUp = Deadline.afterNanos(FOLLOW_UP_NANOS);
        registration.interestOps(SelectionKey.OP_WRITE);
    }

    /** Returns whether a closing server should stay a little for this client. */
    boolean isOwedSomething() {
        return !refused && (isStuck() || (followUp != null && !followUp.hasPassed()));
    }

    void close() {
        service.withdraw(this);
        channel.close();
    }
}
