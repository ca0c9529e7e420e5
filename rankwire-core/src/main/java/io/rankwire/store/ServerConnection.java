package io.rankwire.store;

import io.rankwire.RankwireException;
import io.rankwire.internal.net.Token;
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
final class ServerConnection implements StoreService.Client {
    private static final long GREETING_NANOS = 30_000_000_000L;

    /** How long a closing server stays for the {@code get} that usually follows a wait. */
    private static final long FOLLOW_UP_NANOS = 500_000_000;

    private final SocketChannel channel;
    private final SelectionKey registration;
    private final StoreService service;
    private final Admission admission;
    private final Outbox replies = new Outbox();
    private @Nullable RequestParser request;

    /** Bytes that were read, but not parsed because a reply was stuck. */
    private @Nullable ByteBuffer backlog;

    /** When the connection is dropped: set until it is admitted, and once it is refused. */
    private @Nullable Deadline expiry = Deadline.afterNanos(GREETING_NANOS);

    private @Nullable Deadline followUp;
    private boolean refused;

    ServerConnection(SocketChannel channel, SelectionKey registration, StoreService service, @Nullable Token token) {
        this.channel = channel;
        this.registration = registration;
        this.service = service;
        this.admission = new Admission(token);
    }

    /** Does what the socket allows without blocking, and closes the connection once it has ended. */
    void advance(ByteBuffer scratch) {
        try {
            if (replies.writeTo(channel)) {
                ByteBuffer input = backlog;
                backlog = null;
                if (input == null) {
                    if (channel.read(scratch.clear()) < 0) {
                        close();
                        return;
                    }
                    input = scratch.flip();
                }
                serve(input);
            }
            boolean stuck = backlog != null || !replies.isEmpty();
            registration.interestOps(stuck ? SelectionKey.OP_WRITE : SelectionKey.OP_READ);
        } catch (IOException e) {
            close();
        }
    }

    private void serve(ByteBuffer input) throws IOException {
        try {
            while (!refused && input.hasRemaining()) {
                parse(input);
                if (!replies.writeTo(channel)) {
                    if (input.hasRemaining()) {
                        backlog = ByteBuffer.allocate(input.remaining())
                                .put(input)
                                .flip();
                    }
                    return;
                }
            }
        } catch (ProtocolException | RankwireException e) {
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
                expiry = null;
            }
        }
    }

    /** Ends our side only: closing with input unread would reset the connection, and could lose the verdict. */
    private void refuse() throws IOException {
        refused = true;
        request = null;
        followUp = null;
        expiry = Deadline.afterNanos(Deadline.GRACE_NANOS);
        service.withdraw(this);
        if (replies.writeTo(channel)) {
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

    boolean isOnProbation() {
        return expiry != null;
    }

    boolean hasExpired() {
        return expiry != null && expiry.hasPassed();
    }

    /** Returns whether a closing server should stay a little for this client. */
    boolean isOwedSomething() {
        return !refused && (!replies.isEmpty() || backlog != null || (followUp != null && !followUp.hasPassed()));
    }

    void close() {
        service.withdraw(this);
        Sockets.closeQuietly(channel);
    }
}
