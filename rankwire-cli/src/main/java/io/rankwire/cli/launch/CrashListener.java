package io.rankwire.cli.launch;

import io.rankwire.cli.launch.job.LaunchException;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.rank.CrashReport;
import io.rankwire.internal.connect.Listener;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.file.Path;
import java.util.function.Consumer;

/**
 * Takes the reports of ranks whose main method threw. A healthy rank never connects, and only this user can enter the
 * socket's folder.
 */
final class CrashListener implements AutoCloseable {
    private final Listener listener;

    CrashListener(Path socket, int ranks, Consumer<Event> events) {
        try {
            listener = new Listener(UnixDomainSocketAddress.of(socket), ranks);
        } catch (IOException e) {
            throw new LaunchException(
                    "cannot listen on " + socket + " (" + e.getMessage() + "); set TMPDIR to a short local path", e);
        }
        // A rank that dies mid-report is dropped, and its exit will tell of that.
        listener.start("crash-listener", rank -> {
            events.accept(new Event.Crashed(CrashReport.readFrom(Channels.newInputStream(rank.socket()))));
            return false;
        });
    }

    @Override
    public void close() {
        listener.close();
    }
}
