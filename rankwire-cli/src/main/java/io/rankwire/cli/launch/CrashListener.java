package io.rankwire.cli.launch;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.rank.CrashReport;
import io.rankwire.internal.connect.PendingConnections;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.function.Consumer;

/**
 * Takes the reports of ranks whose main method threw. A healthy rank never connects, and only this user can enter the
 * socket's folder.
 */
final class CrashListener implements AutoCloseable {
    private final ServerSocketChannel server;
    private final Selector selector;
    private final PendingConnections unfinished;
    private final Consumer<Event> events;

    CrashListener(Path socket, int ranks, Consumer<Event> events) throws IOException {
        this.unfinished = new PendingConnections(ranks);
        this.events = events;
        server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        try {
            server.bind(UnixDomainSocketAddress.of(socket));
        } catch (IOException e) {
            server.close();
            throw new LaunchException(
                    "cannot listen on " + socket + " (" + e.getMessage() + "); set TMPDIR to a short local path", e);
        }
        selector = Selector.open();
        server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
        Thread.ofPlatform().daemon().name("crash-listener").start(this::acceptAll);
    }

    private void acceptAll() {
        try {
            while (true) {
                selector.select(_ -> {}, unfinished.closeOverdue());
                SocketChannel rank = server.accept();
                if (rank != null) {
                    unfinished.add(rank);
                    // A rank that freezes mid-report must not hold up the others.
                    Thread.ofPlatform().daemon().name("crash-reader").start(() -> read(rank));
                }
            }
        } catch (IOException | ClosedSelectorException _) {
            // Closed: the attempt is over.
        }
    }

    private void read(SocketChannel rank) {
        try (rank) {
            events.accept(new Event.Crashed(CrashReport.readFrom(Channels.newInputStream(rank))));
        } catch (IOException _) {
            // The rank died mid-report, and its exit will tell of that.
        } finally {
            unfinished.remove(rank);
        }
    }

    @Override
    public void close() throws IOException {
        selector.close();
        server.close();
        unfinished.closeAll();
    }
}
