package io.rankwire.internal.store;

import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.internal.error.Failure;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * The server's end of one connection. It takes no request while a reply is stuck, so a client that does not read holds
 * up only itself, and holds one reply's worth of memory. Server thread only.
 */
final class ServerConnection implements StoreService.Client, Closeable {
    /** How long a closing server stays for the {@code get} that usually follows a wait. */
    private static final long FOLLOW_UP_NANOS = 500_000_000;

    private final SocketChannel socket;
    private final StoreChannel channel;
    private final SelectionKey registration;
    private final StoreService service;

    /** Holds this connection until it is admitted, and once it is refused. */
    private final PendingConnections pending;

    private final Admission admission;
    private final Outbox replies = new Outbox();
    private @Nullable RequestParser request;

    /** Bytes that were read, but not parsed because a reply was stuck. */
    private @Nullable ByteBuffer backlog;

    private @Nullable Deadline followUp;
    private boolean refused;

    ServerConnection(
            SocketChannel socket,
            SelectionKey registration,
            StoreService service,
            Security security,
            PendingConnections pending) {
        this.socket = socket;
        this.channel = new StoreChannel(socket);
        this.registration = registration;
        this.service = service;
        this.pending = pending;
        this.admission = new Admission(security, socket.socket());
    }

    /** Does what the socket allows without blocking, and closes the connection once it has ended. */
    void advance(ByteBuffer scratch) {
        try {
            if (admission.awaitsTls() && !refused) {
                byte[] binding = channel.handshake();
                if (binding != null) {
                    admission.onTls(binding);
                }
            }
            if (!admission.awaitsTls() || refused) {
                do {
                    step(scratch);
                } while (!isStuck() && channel.hasBufferedInput());
            }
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
                if (admission.awaitsTls()) {
                    startTls(input);
                } else if (!channel.send(replies)) {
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

    /** Plain bytes that were sent ahead must not pass for ones that came through TLS. */
    private void startTls(ByteBuffer input) throws IOException {
        if (input.hasRemaining() || !channel.send(replies)) {
            throw new ProtocolException("the client did not wait for the challenge");
        }
        channel.startTls(false);
    }

    private void parse(ByteBuffer input) throws ProtocolException {
        RequestParser current = request;
        if (current == null) {
            Op op = Op.withCode(Byte.toUnsignedInt(input.get()));
            if (op == null) {
                admission.onUnknownOp(replies);
                throw new ProtocolException("unknown op");
            }
            admission.screen(op, replies);
            current = new RequestParser(op);
        }
        if (!current.feed(input)) {
            request = current;
            return;
        }
        request = null;
        followUp = null;
        if (admission.isComplete()) {
            service.execute(current, this);
        } else {
            admission.accept(current, replies);
            if (admission.isComplete()) {
                pending.remove(this);
                channel.onClientProved();
            } else {
                pending.onGreeted(this);
            }
        }
    }

    /** Ends our side only: closing with input unread would reset the connection, and could lose the verdict. */
    private void refuse() throws IOException {
        refused = true;
        request = null;
        followUp = null;
        if (admission.isComplete()) {
            pending.add(this);
        }
        service.withdraw(this);
        if (channel.send(replies)) {
            socket.shutdownOutput();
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

    @Override
    public void close() {
        pending.remove(this);
        service.withdraw(this);
        Sockets.closeQuietly(socket);
    }
}
