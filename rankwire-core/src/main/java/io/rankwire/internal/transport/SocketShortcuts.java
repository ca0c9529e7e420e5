package io.rankwire.internal.transport;

import io.rankwire.internal.memory.SharedHeap;
import io.rankwire.internal.os.ArraySocket;
import io.rankwire.internal.os.NativeSocket;
import io.rankwire.internal.os.PageSender;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a real socket takes a shortcut. They all go through the C library, and setting that up takes milliseconds, so
 * it waits for a message that is worth sending by reference, or until the socket has proved busy.
 *
 * <p>After one failure the channel does everything. If it is the connection that has failed, the channel finds that out too.
 */
final class SocketShortcuts implements Shortcuts {
    static final int BUSY_BYTES = 16 << 20;

    /** The receipt for the bytes before them travels while the last ones do, and within a host arrives in time. */
    private static final long COPIED_TAIL_BYTES = 64 << 10;

    /** Shorter messages gain too, but not if the peer sends at the same time, as it does in a reduction. */
    private static final long MIN_REFERRED_WITHIN_HOST = 1 << 20;

    /** Between hosts a round trip is long, and the copy often not what limits the rate. */
    private static final long MIN_REFERRED_BETWEEN_HOSTS = 16 << 20;

    /** The header needs a write of its own, which costs about as much as a copy of this many bytes. */
    private static final long MIN_WRITTEN_IN_PLACE = 256 << 10;

    private final SocketChannel channel;
    private final boolean withinHost;
    private long bulkBytes;
    private boolean failed;
    private @Nullable NativeSocket socket;
    private @Nullable PageSender pages;
    private @Nullable ArraySocket arrays;

    SocketShortcuts(SocketChannel channel) {
        this.channel = channel;
        Socket ends = channel.socket();
        this.withinHost = ends.getLocalAddress().equals(ends.getInetAddress());
    }

    @Override
    public void expect(int bytes) {
        bulkBytes += bytes;
        if (withinHost && isBusy()) {
            try {
                socket();
            } catch (IOException e) {
                failed = true;
            }
        }
    }

    private boolean isBusy() {
        return bulkBytes >= BUSY_BYTES && !failed;
    }

    @Override
    public long referable(long bytes) {
        if (failed || bytes < (withinHost ? MIN_REFERRED_WITHIN_HOST : MIN_REFERRED_BETWEEN_HOSTS)) {
            return 0;
        }
        SharedHeap heap = SharedHeap.instance();
        if (pages == null && heap != null) {
            try {
                pages = new PageSender(heap.file(), socket());
            } catch (IOException e) {
                failed = true;
            }
        }
        return pages == null ? 0 : bytes - COPIED_TAIL_BYTES;
    }

    @Override
    public int refer(MemorySegment source, long offset, int bytes) {
        try {
            return failed || pages == null ? Link.REFUSED : pages.send(source, offset, bytes);
        } catch (IOException e) {
            return giveUp();
        }
    }

    @Override
    public boolean writesInPlace(long bytes) {
        return bytes >= MIN_WRITTEN_IN_PLACE && isBusy();
    }

    @Override
    public int write(MemorySegment array, long offset, int bytes) {
        try {
            return isBusy() ? arrays().send(array, offset, bytes) : Link.REFUSED;
        } catch (IOException e) {
            return giveUp();
        }
    }

    @Override
    public int read(MemorySegment array, long offset, int bytes) {
        try {
            return isBusy() ? arrays().receive(array, offset, bytes) : Link.REFUSED;
        } catch (IOException e) {
            return giveUp();
        }
    }

    private int giveUp() {
        failed = true;
        return Link.REFUSED;
    }

    private ArraySocket arrays() throws IOException {
        if (arrays == null) {
            arrays = new ArraySocket(socket());
        }
        return arrays;
    }

    private NativeSocket socket() throws IOException {
        if (socket == null) {
            socket = new NativeSocket(channel);
            if (withinHost) {
                // There is no network to spare, and BBR's pace costs long messages up to a quarter of their rate.
                socket.stopPacing();
            }
        }
        return socket;
    }
}
