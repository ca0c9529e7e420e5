package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * How two Java ranks recognise each other, so that they can speak Rankwire's own protocol on the socket between them. Each
 * says what it is in the host name that it publishes:
 *
 * <pre>
 *   rankwire/version/identity/job
 * </pre>
 *
 * <p>The caller sends {@link #NO_ID} in place of Gloo's id. Then both do the {@link Handshake}, and send a {@link Hello}. That
 * keeps jobs apart, but no intruder out, as anybody can pose as a PyTorch rank.
 */
final class JavaHandshake {
    /** Gloo's ids are not negative. */
    static final long NO_ID = -1;

    private static final String ANY_VERSION = "rankwire/";
    static final String THIS_VERSION = ANY_VERSION + Handshake.PROTOCOL_VERSION + "/";

    /** The identity tells a rank's listeners from those that had their ports in an earlier world. */
    record Hello(int rank, long identity, Terms terms) {
        Encoder write() {
            return terms.write(new Encoder().putInt(rank).putLong(identity));
        }

        static Hello receive(Connection connection) throws IOException {
            Decoder in = connection.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
            return new Hello(in.getInt(), in.getLong(), Terms.read(in));
        }
    }

    private record Claim(long identity, String job) {}

    final Hello own;

    private final String hostNamePrefix;
    private final String job;

    /** Only Java ranks check each other's tokens, so a rank that cannot get one may still join PyTorch's. */
    private @Nullable JobToken token;

    private String tokenProblem = "";

    JavaHandshake(Startup startup, String hostNamePrefix) {
        this.hostNamePrefix = hostNamePrefix;
        this.own = new Hello(
                startup.rank(), ThreadLocalRandom.current().nextLong() | 1, Terms.of(startup.limits(), startup.size()));
        this.job = startup.launch().job();
        try {
            this.token = startup.launch().token();
        } catch (Failure e) {
            this.tokenProblem =
                    String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage());
        }
    }

    @Nullable
    JobToken token() {
        return token;
    }

    /** Returns how to give all ranks one token, and why this rank has none if so. */
    String tokenAdvice() {
        return token == null ? tokenProblem : token.advice();
    }

    String hostName() {
        return hostNamePrefix + own.identity + "/" + job;
    }

    static boolean isJava(GlooAddress published) {
        return published.hostName().startsWith(ANY_VERSION);
    }

    private static Claim claimOf(GlooAddress published) {
        String[] parts = published.hostName().split("/", 4);
        if (!published.hostName().startsWith(THIS_VERSION) || parts.length < 4) {
            throw new IllegalArgumentException("it is of another version of Rankwire; give all Java ranks the same");
        }
        return new Claim(Long.parseLong(parts[2]), parts[3]);
    }

    /** Throws {@link IllegalArgumentException} if a Java rank's address is of another version or another launcher's job. */
    void checkJob(GlooAddress published) {
        String theirs = claimOf(published).job;
        if (!theirs.equals(job)) {
            throw new IllegalArgumentException("it is of " + JobName.describe(theirs) + ", and this rank of "
                    + JobName.describe(job) + "; give each job a port or a file of its own");
        }
    }

    /** Does the caller's part, which lasts until the other rank takes calls. Throws {@link Failure} if the tokens differ. */
    Hello call(Connection connection, GlooAddress theirs) throws IOException {
        connection.write(new Encoder().putLong(NO_ID));
        handshake().prove(connection, Addresses.text(theirs.address()), claimOf(theirs).identity, Connection.NO_LIMIT);
        connection.send(own.write());
        return Hello.receive(connection);
    }

    /** Does the listener's part, after {@link #NO_ID}. */
    Hello answer(Connection caller) throws IOException {
        handshake().answer(caller, own.identity, () -> {});
        Hello theirs = Hello.receive(caller);
        caller.send(own.write());
        return theirs;
    }

    /** It never asks for encryption, as such a job is on one host or on a network that all its Java ranks trust. */
    private Handshake handshake() throws IOException {
        if (token == null) {
            throw new IOException("this rank has no token");
        }
        return new Handshake("gloo rank", new Token(token.secret()), true);
    }
}
