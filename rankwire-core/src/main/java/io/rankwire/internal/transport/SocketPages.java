package io.rankwire.internal.transport;

import io.rankwire.internal.memory.SharedHeap;
import io.rankwire.internal.os.NativeSocket;
import io.rankwire.internal.os.PageSender;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** Decides when a real socket takes bytes by reference. That saves the sender's copy, and costs a round trip. */
final class SocketPages implements Pages {
    /** The receipt for the bytes before them travels while the last ones do, and within a host arrives in time. */
    private static final long COPIED_TAIL_BYTES = 64 << 10;

    /** Shorter messages gain too, but not if the peer sends at the same time, as it does in a reduction. */
    private static final long MIN_BYTES_WITHIN_HOST = 1 << 20;

    /** Between hosts a round trip is long, and the copy often not what limits the rate. */
    private static final long MIN_BYTES_BETWEEN_HOSTS = 16 << 20;

    private final SocketChannel socket;
    private final boolean withinHost;
    private long minBytes;
    private @Nullable PageSender sender;

    SocketPages(SocketChannel socket) {
        this.socket = socket;
        Socket ends = socket.socket();
        this.withinHost = ends.getLocalAddress().equals(ends.getInetAddress());
        this.minBytes = withinHost ? MIN_BYTES_WITHIN_HOST : MIN_BYTES_BETWEEN_HOSTS;
    }

    @Override
    public long referable(long bytes) {
        if (bytes >= minBytes && sender == null) {
            try {
                SharedHeap heap = SharedHeap.instance();
                if (heap == null) {
                    giveUp();
                } else {
                    open(heap);
                }
            } catch (IOException e) {
                giveUp();
            }
        }
        return bytes >= minBytes && sender != null ? bytes - COPIED_TAIL_BYTES : 0;
    }

    /** Finding the descriptor takes a search, so it waits for the first long message. */
    private void open(SharedHeap heap) throws IOException {
        NativeSocket found = new NativeSocket(socket);
        sender = new PageSender(heap.file(), found);
        if (withinHost) {
            // There is no network to spare, and BBR's pace costs long messages about a tenth of their rate.
            found.stopPacing();
        }
    }

    @Override
    public int send(MemorySegment source, long offset, int bytes) {
        try {
            return sender == null ? REFUSED : sender.send(source, offset, bytes);
        } catch (IOException e) {
            // If it is the connection that has failed, the write finds that out too.
            giveUp();
            return REFUSED;
        }
    }

    private void giveUp() {
        sender = null;
        minBytes = Long.MAX_VALUE;
    }
}
