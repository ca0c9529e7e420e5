package io.rankwire.internal.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.internal.memory.Allocator;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.SharedHeap;
import io.rankwire.testing.Poll;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.Channel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SocketPagesTest {
    private static final int BYTES = 2 << 20;

    private final List<Channel> channels = new ArrayList<>();
    private final byte[] noise = new byte[BYTES];
    private ServerSocketChannel listener;
    private Block block;

    private record Pair(SocketPages pages, SocketChannel reader) {}

    @BeforeEach
    void open() throws IOException {
        assumeTrue(SharedHeap.instance() != null, "there is no shared heap");
        listener = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        channels.add(listener);
        new SplittableRandom(1).nextBytes(noise);
        block = Allocator.allocate(BYTES);
        block.memory().copyFrom(MemorySegment.ofArray(noise));
    }

    @AfterEach
    void close() throws IOException {
        for (Channel channel : channels) {
            channel.close();
        }
        if (block != null) {
            block.free();
        }
    }

    private Pair connect(boolean callerSends) throws IOException {
        SocketChannel caller = SocketChannel.open(listener.getLocalAddress());
        SocketChannel called = listener.accept();
        channels.addAll(List.of(caller, called));
        SocketChannel sender = callerSends ? caller : called;
        sender.configureBlocking(false);
        SocketPages pages = new SocketPages(sender);
        assertThat(pages.referable(1000)).isZero();
        assertThat(pages.referable(BYTES)).isStrictlyBetween(BYTES / 2L, (long) BYTES);
        return new Pair(pages, callerSends ? called : caller);
    }

    /** All these sockets have one of their two addresses in common. */
    @Test
    void eachSocketCarriesItsOwnBytesThoughTheThreadIsInterrupted() throws IOException {
        List<Pair> pairs = List.of(connect(true), connect(true), connect(false), connect(false));
        for (int i = 0; i < pairs.size(); i++) {
            Thread.currentThread().interrupt();
            int sent = pairs.get(i).pages.send(block.memory().asSlice(i), 4093, 5000);
            assertThat(Thread.interrupted()).isTrue();
            assertThat(sent).isEqualTo(5000);
        }
        for (int i = 0; i < pairs.size(); i++) {
            assertThat(pairs.get(i).reader.socket().getInputStream().readNBytes(5000))
                    .isEqualTo(block.memory().asSlice(i + 4093, 5000).toArray(JAVA_BYTE));
        }
    }

    @Test
    void aFullSocketTakesNothingAndABrokenOneRefuses() throws IOException {
        Pair pair = connect(true);
        Poll.until("the socket is full", () -> pair.pages.send(block.memory(), 0, BYTES) == 0);
        assertThat(pair.pages.referable(BYTES)).isPositive();
        pair.reader.close();
        Poll.until("the socket breaks", () -> pair.pages.send(block.memory(), 0, BYTES) == Pages.REFUSED);
        assertThat(pair.pages.referable(BYTES)).isZero();
    }
}
