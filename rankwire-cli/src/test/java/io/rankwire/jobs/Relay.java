package io.rankwire.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.rankwire.store.Store;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Passes connections on to a port of the test's job, and records the bytes of each direction. */
final class Relay implements AutoCloseable {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private final ServerSocket server;
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final List<ByteArrayOutputStream> streams = new CopyOnWriteArrayList<>();
    private final int targetPort;
    private final InetAddress source;
    private volatile long changedOffset = -1;

    Relay(int targetPort) throws IOException {
        this(new InetSocketAddress(LOOPBACK, targetPort), LOOPBACK);
    }

    /** Listens on the target's address, and calls it from the source. */
    Relay(InetSocketAddress target, InetAddress source) throws IOException {
        this.server = new ServerSocket(0, 50, target.getAddress());
        this.targetPort = target.getPort();
        this.source = source;
        Thread.ofPlatform().daemon().start(this::accept);
    }

    int port() {
        return server.getLocalPort();
    }

    /** Makes ranks that look for rank 0 in the store, which listens on the target port, come here. */
    void advertiseIn(Store store) {
        byte[] entry = RankZeroEntry.withPort(store.get(RankZeroEntry.KEY), targetPort, port());
        store.set(RankZeroEntry.KEY, RankZeroEntry.signed(entry));
    }

    /** Adds one to the byte at this offset of what each caller sends. */
    void incrementCallersByte(long offset) {
        changedOffset = offset;
    }

    /** Returns what has passed, one byte to a character. */
    List<String> recorded() {
        return streams.stream().map(stream -> stream.toString(ISO_8859_1)).toList();
    }

    private void accept() {
        try {
            while (true) {
                Socket caller = server.accept();
                sockets.add(caller);
                Socket target = new Socket(server.getInetAddress(), targetPort, source, 0);
                sockets.add(target);
                Thread.ofPlatform().daemon().start(() -> pass(caller, target, changedOffset));
                Thread.ofPlatform().daemon().start(() -> pass(target, caller, -1));
            }
        } catch (IOException closed) {
            // The test or its job is over.
        }
    }

    private void pass(Socket from, Socket to, long offsetToChange) {
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        streams.add(stream);
        byte[] bytes = new byte[1 << 16];
        try {
            for (int read; (read = from.getInputStream().read(bytes)) >= 0; ) {
                long index = offsetToChange - stream.size();
                if (index >= 0 && index < read) {
                    bytes[(int) index]++;
                }
                stream.write(bytes, 0, read);
                to.getOutputStream().write(bytes, 0, read);
            }
        } catch (IOException broken) {
            // That ends this direction, as a clean close does.
        }
        try {
            to.shutdownOutput();
        } catch (IOException broken) {
            // Then the other end knows already.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
