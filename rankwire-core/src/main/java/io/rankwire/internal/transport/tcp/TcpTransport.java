package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.tls.TlsChannel;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.Transport;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Goes on over the socket that the pair already has, so there is nothing to set up and nothing that can fail. */
public final class TcpTransport implements Transport {
    @Override
    public String name() {
        return "tcp";
    }

    @Override
    public String requirement() {
        return "use their socket";
    }

    @Override
    public Optional<String> obstacle(Pair pair) {
        return Optional.empty();
    }

    @Override
    public Candidate prepare(Pair pair) {
        return new SameSocket(pair.worldSize());
    }

    private record SameSocket(int worldSize) implements Candidate {
        @Override
        public byte[] address() {
            return new byte[0];
        }

        @Override
        public void attach(byte[] peerAddress) {}

        @Override
        public Endpoint open(SocketChannel socket, @Nullable TlsChannel tls, EventSelector selector)
                throws IOException {
            if (tls == null) {
                return new TcpEndpoint(socket, worldSize, selector);
            }
            return new TlsEndpoint(socket, tls, worldSize, selector);
        }

        @Override
        public void close() {}
    }
}
