package io.rankwire.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.PendingConnections;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A call that reaches its listener through a forwarder, which has no token. */
class HandshakeTest {
    private static final long LISTENER = 7;

    private final Handshake handshake = new Handshake(new Token("apple"), false);

    @ParameterizedTest
    @CsvSource({"7, 7, true", "0, 0, true", "5, 0, false", "5, 7, false"})
    void aCallReachesOnlyTheListenerThatItAskedFor(long asked, long forwarded, boolean proved) throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                ServerSocketChannel socket =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            var address = (InetSocketAddress) socket.getLocalAddress();
            try (Connection toListener = Connection.open(address, Handshake.LIMIT_NANOS);
                    Connection listener = new Connection(socket.accept())) {
                Future<Boolean> answer =
                        threads.submit(() -> handshake.answer(listener, LISTENER, new PendingConnections(1)));
                Future<Boolean> call = threads.submit(() -> call(address, asked));
                try (Connection toCaller = new Connection(socket.accept())) {
                    Decoder opening = toCaller.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
                    long magic = opening.getLong();
                    assertThat(opening.getLong()).isEqualTo(asked);
                    toListener.send(
                            new Encoder().putLong(magic).putLong(forwarded).putBytes(opening.getBytes()));
                    Future<?> _ = threads.submit(() -> pass(toCaller, toListener));
                    Future<?> _ = threads.submit(() -> pass(toListener, toCaller));
                    assertThat(answer.get()).isEqualTo(proved);
                    assertThat(call.get()).isEqualTo(proved);
                }
            }
        }
    }

    private boolean call(InetSocketAddress address, long identity) throws IOException {
        try {
            handshake.call(address, identity, Handshake.LIMIT_NANOS).close();
            return true;
        } catch (Failure refused) {
            return false;
        }
    }

    private static long pass(Connection from, Connection to) throws IOException {
        return from.socket()
                .socket()
                .getInputStream()
                .transferTo(to.socket().socket().getOutputStream());
    }
}
