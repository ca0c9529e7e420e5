package io.rankwire.internal.tls;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two ends of a session, over a wire that takes and gives bytes in random pieces. */
class TlsChannelTest {
    private static final int WIRE_BYTES = 50_000;

    private record Wire(ByteBuffer in, ByteBuffer out, Random random) implements ByteChannel {
        @Override
        public int read(ByteBuffer target) {
            int length = move(in.flip(), target);
            in.compact();
            return length;
        }

        @Override
        public int write(ByteBuffer source) {
            return move(source, out);
        }

        private int move(ByteBuffer from, ByteBuffer to) {
            int length =
                    Math.min(Math.min(from.remaining(), to.remaining()), 1 + random.nextInt(1 << random.nextInt(18)));
            to.put(from.slice(from.position(), length));
            from.position(from.position() + length);
            return length;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }

    private static final class Session {
        final ByteBuffer up = ByteBuffer.allocate(WIRE_BYTES);
        final TlsChannel client;
        final TlsChannel server;

        Session(Random random, int batchBytes) throws IOException {
            ByteBuffer down = ByteBuffer.allocate(WIRE_BYTES);
            Wire clients = new Wire(down, up, random);
            Wire servers = new Wire(up, down, random);
            client = TlsChannel.client(clients);
            server = TlsChannel.server(servers);
            for (boolean done = false; !done; ) {
                done = client.handshake();
                done &= server.handshake();
            }
            client.moveTo(clients, batchBytes);
            server.moveTo(servers, batchBytes);
        }

        static Session proved(Random random, int batchBytes) throws IOException {
            Session session = new Session(random, batchBytes);
            session.server.onClientProved();
            return session;
        }

        void deliver(ByteBuffer target) throws IOException {
            while (up.position() > 0 || server.hasBufferedInput()) {
                server.read(target);
            }
        }

        void send(byte[] bytes) throws IOException {
            for (ByteBuffer source = ByteBuffer.wrap(bytes); source.hasRemaining() || !client.flush(); ) {
                client.write(source);
            }
        }
    }

    /** Each end acts only when a selector, or the channel itself, tells it to. */
    @ParameterizedTest
    @ValueSource(ints = {0, 32 << 10, 256 << 10})
    void noByteIsChangedOrLeftBehind(int batchBytes) throws IOException {
        Random random = new Random(batchBytes);
        Session session = Session.proved(random, batchBytes);
        for (int round = 0; round < 100; round++) {
            byte[] sent = new byte[1 + random.nextInt(1 << random.nextInt(20))];
            random.nextBytes(sent);
            ByteBuffer source = ByteBuffer.wrap(sent);
            ByteBuffer received = ByteBuffer.allocate(sent.length);
            while (source.hasRemaining()
                    || session.client.hasPendingOutput()
                    || session.up.position() > 0
                    || session.server.hasBufferedInput()) {
                session.client.write(source);
                int room = 1 + random.nextInt(1 << random.nextInt(18));
                session.server.read(received.limit(Math.min(sent.length, received.position() + room)));
            }
            assertThat(received.position()).isEqualTo(sent.length);
            assertThat(Arrays.mismatch(received.array(), sent)).isEqualTo(-1);
        }
    }

    /** The offsets are in the second record: its type, its length, its text and its tag. */
    @ParameterizedTest
    @ValueSource(ints = {0, 3, 4, 5, 50, 130})
    void onlyTheRecordsBeforeAChangedByteAreDelivered(int offset) throws IOException {
        Session session = Session.proved(new Random(offset), 0);
        session.send(new byte[100]);
        int at = session.up.position() + offset;
        session.send(new byte[100]);
        session.send(new byte[20_000]);
        session.up.put(at, (byte) (session.up.get(at) ^ 0x81));

        ByteBuffer received = ByteBuffer.allocate(WIRE_BYTES);
        assertThatThrownBy(() -> session.deliver(received)).hasMessageContaining("changed on their way");
        assertThat(received.position()).isEqualTo(100);
        assertThatThrownBy(() -> session.server.read(received)).hasMessageContaining("changed on their way");
    }

    @Test
    void aClientThatIsNotProvedMaySendLittle() throws IOException {
        Session session = new Session(new Random(1), 0);
        for (int record = 0; record < 50; record++) {
            session.send(new byte[100]);
        }
        ByteBuffer received = ByteBuffer.allocate(WIRE_BYTES);
        assertThatThrownBy(() -> session.deliver(received)).isInstanceOf(IOException.class);
        assertThat(received.position()).isBetween(1000, 4096);
    }

    @Test
    void onlyTheEndsOfOneSessionShareABinding() throws IOException {
        Session first = new Session(new Random(1), 0);
        Session second = new Session(new Random(1), 0);
        assertThat(first.client.binding()).isEqualTo(first.server.binding()).isNotEqualTo(second.server.binding());
    }
}
