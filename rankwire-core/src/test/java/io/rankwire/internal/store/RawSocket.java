package io.rankwire.internal.store;

import static io.rankwire.internal.store.Bytes.wire;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** One end of a loopback connection that a test drives by hand, in the notation of {@link Bytes#wire}. */
record RawSocket(Socket socket) implements Closeable {
    static final String VALIDATE = "00 cef7853c";

    static RawSocket connect(int port) throws IOException {
        return configure(new Socket(InetAddress.getLoopbackAddress(), port));
    }

    static ServerSocket listen() throws IOException {
        var listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        listener.setSoTimeout(30_000);
        return listener;
    }

    static RawSocket accept(ServerSocket listener) throws IOException {
        return configure(listener.accept());
    }

    private static RawSocket configure(Socket socket) throws IOException {
        socket.setSoTimeout(30_000);
        socket.setTcpNoDelay(true);
        return new RawSocket(socket);
    }

    RawSocket send(String words) throws IOException {
        return send(wire(words));
    }

    RawSocket send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        return this;
    }

    byte[] read(int length) throws IOException {
        return socket.getInputStream().readNBytes(length);
    }

    RawSocket expect(String words) throws IOException {
        assertThat(read(wire(words).length)).inHexadecimal().as(words).isEqualTo(wire(words));
        return this;
    }

    void expectEnd() throws IOException {
        assertThat(socket.getInputStream().read()).as("the next byte").isEqualTo(-1);
    }

    /** Plays the server's part in the opening of a client without a token. */
    RawSocket greetClient() throws IOException {
        answerProbe().expect("02 #18 'rankwire/instance/ #0 #8").read(8);
        return expect("04 #5 'init/ #1").send("#3 'one #1");
    }

    /** Plays the server's part in the opening of that client's further connections. */
    RawSocket greetAgain() throws IOException {
        return answerProbe()
                .expect("02 #18 'rankwire/instance/ #8 'rankwire #8 'rankwire")
                .send("#3 'one");
    }

    private RawSocket answerProbe() throws IOException {
        return expect(VALIDATE)
                .expect("02 #15 'rankwire/probe/ #8 'rankwire #8 'rankwire")
                .send("#8 'rankwire");
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
