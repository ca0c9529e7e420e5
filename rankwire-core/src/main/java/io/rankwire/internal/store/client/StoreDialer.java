package io.rankwire.internal.store.client;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Dialer;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.TokenMismatch;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.wire.Op;
import io.rankwire.internal.store.wire.Outbox;
import io.rankwire.internal.store.wire.Protocol;
import io.rankwire.internal.store.wire.StoreOptions;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;

/** Makes greeted connections to one store. The first settles the address and the greeting for all the others. */
final class StoreDialer {
    /** Keeps an address that drops packets from using up the time of a name's other addresses. */
    private static final long ATTEMPT_NANOS = 5_000_000_000L;

    private static final long FIRST_RETRY_NANOS = 1_000_000;
    private static final long LONGEST_RETRY_NANOS = 100_000_000;
    private static final long WARNING_NANOS = 30_000_000_000L;

    /** PyTorch's host holds its job back until this counter has reached the world size. */
    private static final Key JOINED = Key.of("init/");

    /** Holds random bytes from a server's first client on, which tell it from the next one at its address. */
    private static final Key INSTANCE = Key.of("rankwire/instance/");

    private static final Key NEVER_SET = Key.of("rankwire/probe/");
    private static final byte[] PROBE = "rankwire".getBytes(US_ASCII);

    final StoreOptions options;
    final InetSocketAddress server;
    private volatile byte[] instance = {};

    /** A store that has been reached. */
    record Contact(StoreDialer dialer, ClientConnection connection) {}

    private StoreDialer(StoreOptions options, InetAddress server) {
        this.options = options;
        this.server = new InetSocketAddress(server, options.address().port());
    }

    /** Connects to the server that this process has just started. */
    static Contact reachOwn(StoreOptions options) {
        try {
            StoreDialer dialer = new StoreDialer(options, options.address().ownAddress());
            return dialer.join(dialer.open(Deadline.after(options.timeout()).withGrace(), true));
        } catch (IOException e) {
            throw new Failure("cannot connect to this process's own store at " + options.address() + ": " + e, e);
        }
    }

    /** Connects to a server that may not have started yet. Only a refusal of the token or a foreign reply is final. */
    static Contact reach(StoreOptions options, Duration limit) {
        try (var _ = new RunningClock.Ticker()) {
            return keepTrying(options, Deadline.after(limit));
        }
    }

    private static Contact keepTrying(StoreOptions options, Deadline deadline) {
        Deadline warning = Deadline.afterNanos(WARNING_NANOS);
        for (long pauseNanos = FIRST_RETRY_NANOS; ; pauseNanos = Math.min(2 * pauseNanos, LONGEST_RETRY_NANOS)) {
            String obstacle;
            try {
                return attempt(options, deadline);
            } catch (IOException e) {
                obstacle = explain(e);
            }
            if (deadline.hasPassed() && !Thread.currentThread().isInterrupted()) {
                throw new Failure.Timeout(
                        "found no store at " + options.address() + " in " + deadline + ": " + obstacle);
            }
            if (warning != null && warning.hasPassed()) {
                Warnings.log("still looking for a store at " + options.address() + ": " + obstacle);
                warning = null;
            }
            deadline.pause(pauseNanos, options.address());
        }
    }

    private static String explain(IOException failure) {
        return switch (failure) {
            case UnknownHostException _ -> "the host name does not resolve; check its spelling (MASTER_ADDR)";
            case Mute _ -> failure.getMessage() + "; check that the port is the store's and that its host is running";
            default -> failure.getMessage() + "; check the address, and that rank 0 or the launcher has started";
        };
    }

    private static Contact attempt(StoreOptions options, Deadline deadline) throws IOException {
        IOException failure = new UnknownHostException();
        for (InetAddress address : options.address().resolve()) {
            try {
                return new StoreDialer(options, address).joinAnyKind(deadline.withGrace());
            } catch (IOException e) {
                failure = failure instanceof Mute ? failure : e;
            }
        }
        throw failure;
    }

    /**
     * PyTorch's server hangs up on {@link Op#AUTHENTICATE}, as on any op that it does not know. But so can anybody else. A
     * server on its way out does so once, and the next one at its address should not take this for a client without a token.
     */
    private Contact joinAnyKind(Deadline deadline) throws IOException {
        for (int hangUps = 0; hangUps < 2; hangUps++) {
            try {
                return join(deadline);
            } catch (Mute e) {
                if (options.secret() == null || !options.allowsPyTorchServer() || !e.hungUpAtOnce) {
                    throw e;
                }
            }
        }
        try {
            return new StoreDialer(options.withoutToken(), server.getAddress()).join(deadline);
        } catch (Failure e) {
            // Then what hung up was a proxy or a server on its way out, and one that wants the token has come since.
            return join(deadline);
        }
    }

    private Contact join(Deadline deadline) throws IOException {
        return join(open(deadline, false));
    }

    private Contact join(ClientConnection connection) throws IOException {
        try {
            byte[] proposal = new byte[Long.BYTES];
            ThreadLocalRandom.current().nextBytes(proposal);
            connection
                    .request(Op.COMPARE_SET)
                    .putKey(INSTANCE)
                    .putValue(new byte[0])
                    .putValue(proposal);
            connection.request(Op.ADD).putKey(JOINED).putLong(1);
            instance = connection.readValue();
            connection.readLong();
            return new Contact(this, connection);
        } catch (IOException e) {
            connection.close();
            throw e;
        }
    }

    /** Makes another connection to a server that is known to be there. */
    ClientConnection dial(Deadline deadline) throws IOException {
        ClientConnection connection = open(deadline, true);
        try {
            connection.request(Op.COMPARE_SET).putKey(INSTANCE).putValue(PROBE).putValue(PROBE);
            if (!Arrays.equals(connection.readValue(), instance)) {
                throw new ConnectException("another store has taken its port");
            }
            return connection;
        } catch (IOException e) {
            connection.close();
            throw e;
        }
    }

    /** An interrupt would close the socket while it still blocks, so one that has come already is put off for the grace period. */
    private ClientConnection open(Deadline deadline, boolean retries) throws IOException {
        boolean interrupted = Thread.interrupted();
        Deadline limit = interrupted ? deadline.earlier(Deadline.afterNanos(Deadline.GRACE_NANOS)) : deadline;
        long attemptNanos = Math.min(limit.remainingNanos(), ATTEMPT_NANOS);
        Dialer.Greeting greeting = connection -> greet(connection, limit);
        try {
            return new ClientConnection(
                    retries
                            ? Dialer.dial(server, attemptNanos, greeting)
                            : Dialer.dialOnce(server, attemptNanos, greeting),
                    deadline);
        } catch (IOException e) {
            throw Thread.currentThread().isInterrupted() || (interrupted && isSilence(e))
                    ? new InterruptedIOException()
                    : e;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void greet(Connection connection, Deadline deadline) throws IOException {
        Outbox request = new Outbox().op(Op.VALIDATE).putInt(Protocol.MAGIC);
        Handshake handshake = options.handshake();
        if (handshake == null) {
            probe(connection, request, deadline);
            return;
        }
        long verdict = firstAnswer(connection, request.op(Op.AUTHENTICATE), deadline);
        if (verdict == Protocol.TOKEN_UNKNOWN && options.allowsPyTorchServer()) {
            throw new Mute("the store there has no token", true);
        }
        if (verdict == Protocol.TOKEN_UNKNOWN) {
            throw new TokenMismatch(this + " has no token, and this process has one");
        }
        if (verdict == Protocol.TOKEN_REQUIRED) {
            throw new Failure(this + " has another handshake; use the same version of Rankwire everywhere");
        }
        if (verdict != Protocol.TOKEN_ACCEPTED) {
            throw notAStore();
        }
        handshake.prove(connection, options.address().toString(), Handshake.ANY_LISTENER, deadline.remainingNanos());
    }

    /** A failed compare-set makes every version of the store echo bytes. A ping would too, but older ones lack it. */
    private void probe(Connection connection, Outbox request, Deadline deadline) throws IOException {
        request.op(Op.COMPARE_SET).putKey(NEVER_SET).putValue(PROBE).putValue(PROBE);
        long length = firstAnswer(connection, request, deadline);
        if (length == Protocol.TOKEN_REQUIRED) {
            throw new TokenMismatch(this + " demands a token, and this process has none");
        }
        if (length != PROBE.length
                || !connection.read(PROBE.length, deadline.remainingNanos()).equals(ByteBuffer.wrap(PROBE))) {
            throw notAStore();
        }
    }

    private long firstAnswer(Connection connection, Outbox request, Deadline deadline) throws IOException {
        try {
            // The socket blocks, so it takes everything.
            boolean _ = request.writeTo(connection.socket());
            return connection.read(Long.BYTES, deadline.remainingNanos()).getLong();
        } catch (SocketTimeoutException e) {
            throw new Mute("something accepts connections there, but does not answer", false);
        } catch (IOException e) {
            String hint = options.secret() == null
                    ? ""
                    : ", as PyTorch's store does when it is shown a token, and that of another version of Rankwire";
            throw new Mute("something accepts connections there, but closes them without an answer" + hint, true);
        }
    }

    /** Returns whether a failure shows only that the server did not answer in time. */
    static boolean isSilence(IOException failure) {
        return failure instanceof InterruptedIOException || (failure instanceof Mute mute && !mute.hungUpAtOnce);
    }

    /** Returns whether a failure to connect shows that no store, or another one, is at the address. */
    static boolean isRefusal(IOException failure) {
        return failure instanceof ConnectException
                || failure instanceof EOFException
                || (failure instanceof Mute mute && mute.hungUpAtOnce);
    }

    private Failure notAStore() {
        return new Failure("what answers at " + options.address()
                + " is not a store; check the port (MASTER_PORT), or choose a free one");
    }

    @Override
    public String toString() {
        return "the store at " + options.address();
    }

    /** The other end took the connection, but did not answer the greeting. */
    private static final class Mute extends IOException {
        private static final long serialVersionUID = 1L;

        final boolean hungUpAtOnce;

        Mute(String message, boolean hungUpAtOnce) {
            super(message);
            this.hungUpAtOnce = hungUpAtOnce;
        }
    }
}
