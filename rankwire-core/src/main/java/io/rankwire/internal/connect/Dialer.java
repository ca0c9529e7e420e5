package io.rankwire.internal.connect;

import io.rankwire.internal.os.RunningClock;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.concurrent.locks.LockSupport;

/** Calls a listener. A connection is handed out only once it is greeted, and is closed otherwise. */
public final class Dialer {
    private static final long FIRST_RETRY_NANOS = 1_000_000;
    private static final long LAST_RETRY_NANOS = 256_000_000;

    /** What opens a connection, such as a {@link Handshake}. */
    public interface Greeting {
        void exchange(Connection connection) throws IOException;
    }

    private Dialer() {}

    public static Connection dialOnce(InetSocketAddress address, long limitNanos, Greeting greeting)
            throws IOException {
        return prepare(connect(address, limitNanos), greeting);
    }

    /** A listener that is flooded may hang up during the greeting, so that is tried a few times within the limit. */
    public static Connection dial(InetSocketAddress address, long limitNanos, Greeting greeting) throws IOException {
        long startNanos = RunningClock.nanoTime();
        for (long pauseNanos = FIRST_RETRY_NANOS; ; pauseNanos *= 2) {
            Connection connection = connect(address, limitNanos);
            try {
                return prepare(connection, greeting);
            } catch (IOException e) {
                boolean late = pauseNanos > LAST_RETRY_NANOS || RunningClock.nanoTime() - startNanos > limitNanos;
                if (late
                        || e instanceof ProtocolException
                        || Thread.currentThread().isInterrupted()) {
                    throw e;
                }
            }
            LockSupport.parkNanos(pauseNanos);
        }
    }

    private static Connection connect(InetSocketAddress address, long limitNanos) throws IOException {
        return prepare(new Connection(), connection -> connection.connect(address, limitNanos));
    }

    private static Connection prepare(Connection connection, Greeting step) throws IOException {
        try {
            step.exchange(connection);
            return connection;
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }
}
