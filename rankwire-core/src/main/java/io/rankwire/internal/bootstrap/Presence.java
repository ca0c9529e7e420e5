package io.rankwire.internal.bootstrap;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.os.Label;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Keeps a rank's {@link Marker} up to date, from the start of its start-up to the end of its world. */
final class Presence implements AutoCloseable {
    private final int rank;
    private final int size;
    private final InitMethod method;
    private long job;
    private @Nullable InetSocketAddress address;
    private long identity;
    private @Nullable Label label;

    Presence(int rank, int size, InitMethod method, int slot) {
        this.rank = rank;
        this.size = size;
        this.method = method;
        // Ranks may spell the store's host differently, so it is left out.
        String place = method instanceof InitMethod.Tcp tcp ? Integer.toString(tcp.port()) : method.toString();
        this.job = (long) place.hashCode() << 32 | (long) slot << 20 | size;
        show();
    }

    void onListening(Member self) {
        address = self.socketAddress(InetAddress.getLoopbackAddress());
        identity = self.identity();
        show();
    }

    /** From now on the job goes by its rank 0, as another may come to use the same address while it runs. */
    void onGathered(Member leader) {
        job = leader.identity();
        show();
    }

    private void show() {
        Marker marker = new Marker(0, job, rank, size, address, identity, method.toString());
        try {
            Label next = new Label(marker.text());
            close();
            label = next;
        } catch (IOException noMemfd) {
            // The rank can still be inspected by its address.
        }
    }

    @Override
    public void close() throws IOException {
        Label shown = label;
        label = null;
        if (shown != null) {
            shown.close();
        }
    }
}
