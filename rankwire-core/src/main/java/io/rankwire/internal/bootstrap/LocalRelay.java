package io.rankwire.internal.bootstrap;

import io.rankwire.internal.connect.IoThreads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Lets this host's processes, and no others, reach a store on loopback at another address of the host. That is where
 * PyTorch's ranks call if {@code MASTER_ADDR} is the host's name.
 */
final class LocalRelay implements AutoCloseable {
    /** How every client of a store begins: the op "validate", and its magic number. */
    private static final byte[] STORE_GREETING = {0, (byte) 0xCE, (byte) 0xF7, (byte) 0x85, 0x3C};

    private final InetSocketAddress store;
    private final Acceptor acceptor;
    private volatile @Nullable InetAddress turnedAway;

    /** Listens on the store's port. A relayed connection ends when either side closes it. */
    LocalRelay(InetAddress address, InetSocketAddress store, int ranks) throws IOException {
        this.store = store;
        this.acceptor = new Acceptor(new InetSocketAddress(address, store.getPort()), ranks);
        acceptor.start("rankwire-store-relay", channel -> serve(channel.socket()));
    }

    /** Returns another host from which a store's client has called, if one has. */
    Optional<InetAddress> turnedAway() {
        return Optional.ofNullable(turnedAway);
    }

    private void serve(Socket caller) throws IOException {
        try (caller) {
            if (Venue.isOfThisHost(caller.getInetAddress())) {
                // The store limits the connections that stay silent.
                acceptor.onIdentified(caller.getChannel());
                relay(caller);
            } else if (Arrays.equals(caller.getInputStream().readNBytes(STORE_GREETING.length), STORE_GREETING)) {
                turnedAway = caller.getInetAddress();
            }
        }
    }

    private void relay(Socket caller) throws IOException {
        try (Socket server = new Socket(store.getAddress(), store.getPort())) {
            server.setTcpNoDelay(true);
            IoThreads.start("rankwire-store-relay", () -> passRequests(caller, server));
            server.getInputStream().transferTo(caller.getOutputStream());
        }
    }

    private static void passRequests(Socket caller, Socket server) {
        try {
            try {
                caller.getInputStream().transferTo(server.getOutputStream());
            } finally {
                server.shutdownOutput();
            }
        } catch (IOException ended) {
            // The other direction ends too, and closes both.
        }
    }

    @Override
    public void close() {
        acceptor.close();
    }
}
