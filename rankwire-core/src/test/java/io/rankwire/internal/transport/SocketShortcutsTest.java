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
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SocketShortcutsTest {
    private static final int BYTES = 2 << 20;

    private final List<Channel> channels = new ArrayList<>();
    private final byte[] noise = new byte[BYTES];
    private ServerSocketChannel listener;
    private Block block;

    private record Pair(SocketShortcuts shortcuts, SocketChannel reader) {}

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
        SocketShortcuts shortcuts = new SocketShortcuts(sender);
        assertThat(shortcuts.referable(1000)).isZero();
        assertThat(shortcuts.referable(BYTES)).isStrictlyBetween(BYTES / 2L, (long) BYTES);
        return new Pair(shortcuts, callerSends ? called : caller);
    }

    /** All these sockets have one of their two addresses in common. */
    @Test
    void eachSocketCarriesItsOwnBytesThoughTheThreadIsInterrupted() throws IOException {
        List<Pair> pairs = List.of(connect(true), connect(true), connect(false), connect(false));
        for (int i = 0; i < pairs.size(); i++) {
            Thread.currentThread().interrupt();
            int sent = pairs.get(i).shortcuts.refer(block.memory().asSlice(i), 4093, 5000);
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
        Poll.until("the socket is full", () -> pair.shortcuts.refer(block.memory(), 0, BYTES) == 0);
        assertThat(pair.shortcuts.referable(BYTES)).isPositive();
        pair.reader.close();
        Poll.until("the socket breaks", () -> pair.shortcuts.refer(block.memory(), 0, BYTES) == Link.REFUSED);
        assertThat(pair.shortcuts.referable(BYTES)).isZero();
    }

    private Pair connectBusy() throws IOException {
        Pair pair = connect(true);
        pair.shortcuts.expect(SocketShortcuts.BUSY_BYTES);
        return pair;
    }

    @Test
    void arraysWaitUntilTheSocketIsBusyAndShortOnesAreAlwaysCopied() throws IOException {
        SocketShortcuts shortcuts = connect(true).shortcuts;
        shortcuts.expect(SocketShortcuts.BUSY_BYTES - 1);
        assertThat(shortcuts.writesInPlace(BYTES)).isFalse();
        assertThat(shortcuts.read(MemorySegment.ofArray(noise), 0, 1)).isEqualTo(Link.REFUSED);
        shortcuts.expect(1);
        assertThat(shortcuts.writesInPlace(BYTES)).isTrue();
        assertThat(shortcuts.writesInPlace(1000)).isFalse();
    }

    @Test
    void exactlyTheGivenBytesOfAnArrayAreWrittenAndRead() throws IOException {
        Pair pair = connectBusy();
        MemorySegment source = MemorySegment.ofArray(new double[1000]);
        source.copyFrom(block.memory().asSlice(0, source.byteSize()));
        assertThat(pair.shortcuts.write(source.asSlice(8).asReadOnly(), 3, 5001))
                .isEqualTo(5001);
        assertThat(pair.reader.socket().getInputStream().readNBytes(5001))
                .isEqualTo(Arrays.copyOfRange(noise, 11, 5012));

        MemorySegment target = MemorySegment.ofArray(new short[100]);
        assertThat(pair.shortcuts.read(target, 0, 200)).isZero();
        pair.reader.socket().getOutputStream().write(noise, 0, 300);
        Poll.until("the bytes are read", () -> pair.shortcuts.read(target.asSlice(2), 5, 101) == 101);
        byte[] expected = new byte[200];
        System.arraycopy(noise, 0, expected, 7, 101);
        assertThat(target.toArray(JAVA_BYTE)).isEqualTo(expected);
    }

    @Test
    void anArrayIsLeftToTheChannelOnceTheSocketEndsOrBreaks() throws IOException {
        MemorySegment array = MemorySegment.ofArray(noise);
        Pair ended = connectBusy();
        ended.reader.close();
        Poll.until("the stream ends", () -> ended.shortcuts.read(array, 0, BYTES) == Link.REFUSED);

        Pair broken = connectBusy();
        Poll.until("the socket is full", () -> broken.shortcuts.write(array, 0, BYTES) == 0);
        broken.reader.close();
        Poll.until("the socket breaks", () -> broken.shortcuts.write(array, 0, BYTES) == Link.REFUSED);
        assertThat(broken.shortcuts.writesInPlace(BYTES)).isFalse();
    }
}
