package io.rankwire.internal.bootstrap.inspect;

import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.os.Label;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** Keeps a rank's {@link RankLabel} up to date, from the start of its start-up to the end of its world. */
public final class LabelPublisher implements AutoCloseable {
    private final int rank;
    private final int size;
    private final InitMethod method;
    private final long formerJob;
    private long job;
    private @Nullable InetSocketAddress address;
    private long identity;
    private @Nullable Label label;

    public LabelPublisher(Startup startup, long formerJob) {
        this.formerJob = formerJob;
        this.rank = startup.rank();
        this.size = startup.size();
        this.method = startup.method();
        // Ranks may spell the store's host differently, so it is left out.
        String place = method instanceof InitMethod.Tcp tcp ? Integer.toString(tcp.port()) : method.toString();
        this.job = (long) place.hashCode() << 32 | (long) startup.slot() << 20 | size;
        show();
    }

    public void onListening(Member self) {
        address = self.socketAddress(InetAddress.getLoopbackAddress());
        identity = self.identity();
        show();
    }

    /** From now on the job goes by its rank 0's identity, as another may come to use the same address while it runs. */
    public void onGathered(long leader) {
        job = leader;
        show();
    }

    private void show() {

        try {
            Label next = new Label(
                    new RankLabel(0, job, formerJob, rank, size, address, identity, method.toString()).text());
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
