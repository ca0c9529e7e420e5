package io.rankwire.cli.launch;

import io.rankwire.cli.rank.CrashReport;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.function.Consumer;

/** Takes the reports of ranks whose main method threw. A healthy rank never connects. */
final class CrashListener implements AutoCloseable {
    private final ServerSocketChannel server;
    private final Consumer<Event> events;

    CrashListener(Path socket, Consumer<Event> events) throws IOException {
        this.events = events;
        server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            server.bind(UnixDomainSocketAddress.of(socket));
        } catch (IOException e) {
            server.close();
            throw new LaunchException(
                    "cannot listen on " + socket + " (" + e.getMessage() + "); set TMPDIR to a short local path", e);
        }
        Thread.ofPlatform().daemon().name("crash-listener").start(this::acceptAll);
    }

    private void acceptAll() {
        try {
            while (true) {
                SocketChannel rank = server.accept();
                // A rank that freezes mid-report must not hold up the others.
                Thread.ofPlatform().daemon().name("crash-reader").start(() -> read(rank));
            }
        } catch (IOException _) {
            // Closed: the attempt is over.
        }
    }

    private void read(SocketChannel rank) {
        try (rank) {
            events.accept(new Event.Crashed(CrashReport.readFrom(Channels.newInputStream(rank))));
        } catch (IOException _) {
            // The rank died mid-report, and its exit will tell of that.
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
