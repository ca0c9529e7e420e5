package io.rankwire.internal.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.rankwire.internal.connect.Token;
import io.rankwire.internal.connect.Transcript;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLException;

/** Makes greeted connections to one store. The first settles the address and the greeting for all the others. */
final class Dialer {
    /** Keeps an address that drops packets from using up the time of a name's other addresses. */
    private static final long ATTEMPT_NANOS = 5_000_000_000L;

    private static final long FIRST_RETRY_NANOS = 1_000_000;
    private static final long LONGEST_RETRY_NANOS = 100_000_000;
    private static final long WARNING_NANOS = 30_000_000_000L;

    /** PyTorch's host holds its job back until this counter has reached the world size. */
    private static final Key JOINED = Key.of("init/");

    private static final Key NEVER_SET = Key.of("rankwire/probe/");
    private static final byte[] PROBE = "rankwire".getBytes(US_ASCII);

    private final Endpoint endpoint;
    private final InetSocketAddress server;
    private final Security security;

    /** A store that has been reached. */
    record Contact(Dialer dialer, ClientConnection connection, InetAddress localAddress) {}

    private Dialer(Endpoint endpoint, InetSocketAddress server, Security security) {
        this.endpoint = endpoint;
        this.server = server;
        this.security = security;
    }

    /** Connects to the server that this process has just started. */
    static Contact reachOwn(Endpoint endpoint, Security security, Deadline deadline) {
        try {
            var server = new InetSocketAddress(endpoint.ownAddress(), endpoint.port());
            Dialer dialer = new Dialer(endpoint, server, security);
            return dialer.join(dialer.dial(deadline.withGrace()));
        } catch (IOException e) {
            throw new Failure("cannot connect to this process's own store at " + endpoint + ": " + e, e);
        }
    }

    /** Connects to a server that may not have started yet. Only a refusal of the token or a foreign reply is final. */
    static Contact reach(Endpoint endpoint, Security security, Deadline deadline) {
        Deadline warning = Deadline.afterNanos(WARNING_NANOS);
        for (long pauseNanos = FIRST_RETRY_NANOS; ; pauseNanos = Math.min(2 * pauseNanos, LONGEST_RETRY_NANOS)) {
            String obstacle;
            try {
                return attempt(endpoint, security, deadline);
            } catch (IOException e) {
                obstacle = explain(e);
            }
            if (deadline.hasPassed() && !Thread.currentThread().isInterrupted()) {
                throw new Failure.Timeout("found no store at " + endpoint + " in " + deadline + ": " + obstacle);
            }
            if (warning != null && warning.hasPassed()) {
                Warnings.log("still looking for a store at " + endpoint + ": " + obstacle);
                warning = null;
            }
            deadline.pause(pauseNanos, endpoint);
        }
    }

    private static String explain(IOException failure) {
        return switch (failure) {
            case UnknownHostException _ -> "the host name does not resolve; check its spelling (MASTER_ADDR)";
            case Mute _ -> failure.getMessage() + "; check that the port is the store's and that its host is running";
            default -> failure.getMessage() + "; check the address, and that rank 0 or the launcher has started";
        };
    }

    private static Contact attempt(Endpoint endpoint, Security security, Deadline deadline) throws IOException {
        IOException failure = new UnknownHostException();
        for (InetAddress address : endpoint.resolve()) {
            try {
                var dialer = new Dialer(endpoint, new InetSocketAddress(address, endpoint.port()), security);
                return dialer.joinAnyKind(deadline.withGrace());
            } catch (IOException e) {
                failure = failure instanceof Mute ? failure : e;
            }
        }
        throw failure;
    }

    /**
     * PyTorch's server hangs up on a challenge, as on any op that it does not know. But so can anybody else. A
     * server on its way out does so once, and the next one at its address should not take this for a client without a token.
     */
    private Contact joinAnyKind(Deadline deadline) throws IOException {
        for (int hangUps = 0; hangUps < 2; hangUps++) {
            try {
                return join(deadline);
            } catch (Mute e) {
                if (security.token() == null || !security.allowsPyTorchServer() || !e.hungUpAtOnce) {
                    throw e;
                }
            }
        }
        try {
            return new Dialer(endpoint, server, security.withoutToken()).join(deadline);
        } catch (Failure e) {
            // Then what hung up was a proxy or a server on its way out, and one that wants the token has come since.
            return join(deadline);
        }
    }

    private Contact join(Deadline deadline) throws IOException {
        return join(greet(open(deadline), deadline));
    }

    private Contact join(ClientConnection connection) throws IOException {
        try {
            connection.request(Op.ADD).putKey(JOINED).putLong(1);
            connection.readLong();
            return new Contact(this, connection, connection.localAddress().getAddress());
        } catch (IOException e) {
            connection.close();
            throw e;
        }
    }

    /** Makes another connection. A server that is flooded may hang up on a greeting, so that is tried a few times. */
    ClientConnection dial(Deadline deadline) throws IOException {
        for (long pauseNanos = FIRST_RETRY_NANOS; ; pauseNanos *= 2) {
            ClientConnection connection = open(deadline);
            try {
                return greet(connection, deadline);
            } catch (IOException e) {
                if (pauseNanos > LONGEST_RETRY_NANOS
                        || deadline.hasPassed()
                        || Thread.currentThread().isInterrupted()) {
                    throw e;
                }
            }
            LockSupport.parkNanos(pauseNanos);
        }
    }

    private ClientConnection open(Deadline deadline) throws IOException {
        return ClientConnection.open(
                SocketChannel.open(), server, deadline.earlier(Deadline.afterNanos(ATTEMPT_NANOS)));
    }

    private ClientConnection greet(ClientConnection connection, Deadline deadline) throws IOException {
        try {
            connection.until(deadline);
            connection.request(Op.VALIDATE).putInt(Protocol.MAGIC);
            Token token = security.token();
            if (token == null) {
                probe(connection);
            } else {
                authenticate(connection, token);
            }
            return connection;
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    /** A failed compare-set makes every version of the store echo bytes. A ping would too, but older ones lack it. */
    private void probe(ClientConnection connection) throws IOException {
        connection.request(Op.COMPARE_SET).putKey(NEVER_SET).putValue(PROBE).putValue(PROBE);
        long length = firstAnswer(connection);
        if (length == Protocol.TOKEN_REQUIRED) {
            throw refusal("demands a token, and this process has none");
        }
        if (length != PROBE.length || !Arrays.equals(connection.readRaw(PROBE.length), PROBE)) {
            throw notAStore();
        }
    }

    private void authenticate(ClientConnection connection, Token secret) throws IOException {
        byte[] ours = Transcript.greeting(connection.socket(), security.trustedNetwork());
        connection.request(Op.TOKEN_CHALLENGE).putRaw(ours);
        long verdict = firstAnswer(connection);
        if (verdict == Protocol.TOKEN_UNKNOWN && security.allowsPyTorchServer()) {
            throw new Mute("the store there has no token", true);
        }
        checkVerdict(verdict);
        Transcript transcript = new Transcript(ours, connection.readRaw(Transcript.GREETING_BYTES));
        if (transcript.demandsEncryption()) {
            transcript.bind(startTls(connection));
        }
        connection.request(Op.TOKEN_PROOF).putRaw(transcript.prove(secret, Protocol.CLIENT_ROLE));
        checkVerdict(connection.readLong());
        if (!transcript.accepts(connection.readRaw(Token.PROOF_BYTES), secret, Protocol.SERVER_ROLE)) {
            throw refusal("could not prove that it knows the token");
        }
    }

    private static byte[] startTls(ClientConnection connection) throws IOException {
        try {
            return connection.startTls();
        } catch (IOException e) {
            // A catch clause would load TLS's classes with this one, in every job.
            if (!(e instanceof EOFException || e instanceof SSLException)) {
                throw e;
            }
            throw new IOException(
                    "the TLS handshake failed (" + e.getMessage() + "); see the log of the store's host", e);
        }
    }

    private void checkVerdict(long verdict) {
        if (verdict == Protocol.TOKEN_UNKNOWN) {
            throw refusal("has no token, and this process has one");
        }
        if (verdict == Protocol.TOKEN_WRONG) {
            throw refusal("has a different token from this process");
        }
        if (verdict != Protocol.TOKEN_ACCEPTED) {
            throw notAStore();
        }
    }

    private long firstAnswer(ClientConnection connection) throws IOException {
        try {
            return connection.readLong();
        } catch (SocketTimeoutException e) {
            throw new Mute("something accepts connections there, but does not answer", false);
        } catch (IOException e) {
            if (Thread.currentThread().isInterrupted()) {
                throw e;
            }
            String hint = security.token() == null
                    ? ""
                    : ", as PyTorch's store does when it is shown a token, and that of another version of Rankwire";
            throw new Mute("something accepts connections there, but closes them without an answer" + hint, true);
        }
    }

    private Failure refusal(String what) {
        return new Failure("the store at " + endpoint + " " + what
                + "; give every rank the same RANKWIRE_TOKEN, or every host the same ~/.rankwire/token, and check that"
                + " the port is not another job's");
    }

    private Failure notAStore() {
        return new Failure(
                "what answers at " + endpoint + " is not a store; check the port (MASTER_PORT), or choose a free one");
    }

    InetAddress serverAddress() {
        return server.getAddress();
    }

    Endpoint endpoint() {
        return endpoint;
    }

    /** The other end took the connection, but did not answer the greeting. */
    static final class Mute extends IOException {
        private static final long serialVersionUID = 1L;

        final boolean hungUpAtOnce;

        Mute(String message, boolean hungUpAtOnce) {
            super(message);
            this.hungUpAtOnce = hungUpAtOnce;
        }
    }

    boolean hasToken() {
        return security.token() != null;
    }
}
