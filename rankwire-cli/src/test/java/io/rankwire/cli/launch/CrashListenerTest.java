package io.rankwire.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.cli.rank.CrashReport;
import io.rankwire.internal.connect.PendingConnections;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Tag("unit")
class CrashListenerTest {
    @Test
    @Timeout(30)
    void idleCallersGiveWayToARanksReport(@TempDir Path folder) throws IOException, InterruptedException {
        var address = UnixDomainSocketAddress.of(folder.resolve("s"));
        BlockingQueue<Event> events = new LinkedBlockingQueue<>();
        List<SocketChannel> callers = new ArrayList<>();
        try (var _ = new CrashListener(address.getPath(), 1, events::add)) {
            while (callers.size() < PendingConnections.SPARE_PLACES + 2) {
                callers.add(SocketChannel.open(address));
            }
            try (var rank = new DataOutputStream(Channels.newOutputStream(SocketChannel.open(address)))) {
                rank.writeInt(0);
                rank.writeBoolean(false);
                rank.writeUTF("Oops");
            }
            assertThat(events.poll(20, TimeUnit.SECONDS))
                    .isEqualTo(new Event.Crashed(new CrashReport(0, false, "Oops", "")));
            assertThat(callers.getFirst().read(ByteBuffer.allocate(1))).isNegative();
        } finally {
            for (SocketChannel caller : callers) {
                caller.close();
            }
        }
    }
}
