package io.rankwire.internal.transport;

import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.tls.TlsChannel;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A way to join two processes that already have an authenticated socket. Each end prepares a {@link Candidate}, sends its
 * address over that socket, and attaches to the other's. The first transport for which that works at both ends is opened.
 */
public interface Transport {
    /**
     * Two ranks as one of them sees it. Both must give the same counts, since buffers are sized by them.
     *
     * @param ranksOnHost how many ranks the host of these two has, or 0 if they are on different hosts
     */
    record Pair(int rank, int peer, int worldSize, int ranksOnHost) {}

    /** One end of a connection that the pair may or may not choose. */
    interface Candidate extends AutoCloseable {
        /** Returns what the peer needs to attach to this end. */
        byte[] address();

        /** Reaches the peer's end, or throws the reason why it cannot. */
        void attach(byte[] peerAddress) throws IOException;

        /** Returns the endpoint, once both ends have attached. It takes over the socket and all that this holds. */
        Endpoint open(SocketChannel socket, @Nullable TlsChannel tls, EventSelector selector) throws IOException;

        /** Releases a candidate that was not opened. */
        @Override
        void close();
    }

    /** Returns the name by which users choose it. */
    String name();

    /** Returns what two ranks must be able to do, as the end of "ranks 0 and 1 cannot". */
    String requirement();

    /** Returns why it cannot join a pair, if that is clear without trying. */
    Optional<String> obstacle(Pair pair);

    /** Sets up this rank's end for a pair without an obstacle, or throws the reason why it cannot. */
    Candidate prepare(Pair pair) throws IOException;
}
