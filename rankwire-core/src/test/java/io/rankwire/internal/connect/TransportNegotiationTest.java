package io.rankwire.internal.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Both ends of a pair come to the same transport, or to the same reason why there is none. */
class TransportNegotiationTest {
    @BeforeEach
    void needSharedMemory() {
        assumeTrue(SharedHeap.instance() != null, "there is no shared heap");
    }

    /** In the last row the ends disagree on the size of their rings, so attaching fails. */
    @ParameterizedTest
    @CsvSource({
        "auto, 2, auto, 2, shm",
        "shm, 2, auto, 2, shm",
        "auto, 2, tcp, 2, tcp",
        "auto, 0, auto, 0, tcp",
        "auto, 2, auto, 64, tcp"
    })
    void theBestTransportThatWorksIsOpened(
            String first, int firstOnHost, String second, int secondOnHost, String expected) throws IOException {
        try (var a = new TransportNegotiation(new Transport.Pair(0, 1, 64, firstOnHost), first);
                var b = new TransportNegotiation(new Transport.Pair(1, 0, 64, secondOnHost), second);
                var listener =
                        ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
                var selector = new EventSelector()) {
            negotiate(a, b);
            assertThat(a.obstacle()).isEmpty();
            assertThat(b.obstacle()).isEmpty();
            Endpoint near = a.open(SocketChannel.open(listener.getLocalAddress()), null, selector);
            Endpoint far = b.open(listener.accept(), null, selector);
            near.close();
            far.close();
            assertThat(near.transport()).isEqualTo(far.transport()).isEqualTo(expected);
        }
    }

    @ParameterizedTest
    @CsvSource({"tcp, 2, rank 1 has the transport tcp", "auto, 0, they are on different hosts"})
    void bothEndsSayWhyADemandCannotBeMet(String second, int onHost, String reason) {
        try (var a = new TransportNegotiation(new Transport.Pair(0, 1, 2, onHost), "shm");
                var b = new TransportNegotiation(new Transport.Pair(1, 0, 2, onHost), second)) {
            negotiate(a, b);
            assertThat(a.obstacle().orElseThrow())
                    .startsWith("the transport is shm, but ranks 0 and 1 cannot share memory: " + reason);
            assertThat(b.obstacle().orElseThrow())
                    .startsWith("the transport is shm, but ranks 1 and 0 cannot share memory: " + reason);
        }
    }

    private static void negotiate(TransportNegotiation a, TransportNegotiation b) {
        Decoder fromA = new Decoder(a.offer(new Encoder()).toBytes());
        a.onOffer(new Decoder(b.offer(new Encoder()).toBytes()));
        b.onOffer(fromA);
        fromA = new Decoder(a.verdict(new Encoder()).toBytes());
        a.onVerdict(new Decoder(b.verdict(new Encoder()).toBytes()));
        b.onVerdict(fromA);
    }
}
