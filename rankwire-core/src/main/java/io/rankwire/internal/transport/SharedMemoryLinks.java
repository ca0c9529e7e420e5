package io.rankwire.internal.transport;

import io.rankwire.internal.os.SharedFile;
import io.rankwire.internal.progress.EventSelector;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Makes a rank's links to the other processes on its host. The rings that it reads lie in one file of its own, a slot
 * per rank of the host. Each pair keeps its TCP socket as the doorbell: a byte wakes the peer, and the kernel closes the
 * socket when a process dies.
 */
public final class SharedMemoryLinks implements AutoCloseable {
    /** A multiple of every page size that Linux uses. */
    private static final long SLOT_GRAIN_BYTES = 64 << 10;

    /** What this rank has mapped of one peer. */
    public record Mapping(int peerSlot, SharedFile ring, SharedFile heap) implements AutoCloseable {
        @Override
        public void close() {
            ring.close();
            heap.close();
        }
    }

    private final Ring ring;
    private final long slotBytes;
    private final int ownSlot;
    private final SharedFile inbound;
    private final AtomicInteger holders = new AtomicInteger(1);

    public SharedMemoryLinks(int ranksOnHost, int ownSlot) throws IOException {
        this.ring = Ring.forPeers(ranksOnHost - 1);
        this.slotBytes = Math.ceilDiv(ring.byteSize(), SLOT_GRAIN_BYTES) * SLOT_GRAIN_BYTES;
        this.ownSlot = ownSlot;
        this.inbound = SharedFile.create("rings", slotBytes * ranksOnHost);
        try {
            for (int slot = 0; slot < ranksOnHost; slot++) {
                if (slot != ownSlot) {
                    inbound.commit(slot * slotBytes, ring.byteSize());
                }
            }
        } catch (IOException e) {
            inbound.close();
            throw e;
        }
    }

    public SharedFile.Address address() {
        return inbound.address();
    }

    public Mapping map(int peerSlot, SharedFile.Address rings, SharedFile.Address heap) throws IOException {
        SharedFile outbound = SharedFile.open(rings, ownSlot * slotBytes, slotBytes);
        try {
            return new Mapping(peerSlot, outbound, SharedFile.open(heap, 0, heap.bytes()));
        } catch (IOException e) {
            outbound.close();
            throw e;
        }
    }

    /** Returns a link, which takes over the mapping and the socket. */
    public Endpoint link(Mapping mapping, SocketChannel socket, EventSelector watcher) throws IOException {
        SocketBell bell = new SocketBell(mapping, socket);
        watcher.watch(socket, bell);
        holders.incrementAndGet();
        MemorySegment own = inbound.memory().asSlice(mapping.peerSlot * slotBytes, slotBytes);
        return new RingLink("shm", ring, mapping.ring.memory(), own, bell, mapping.heap.memory());
    }

    /** Releases the file once every link made here is closed too. */
    @Override
    public void close() {
        if (holders.decrementAndGet() == 0) {
            inbound.close();
        }
    }

    private final class SocketBell implements Doorbell, Runnable {
        private final Mapping mapping;
        private final SocketChannel socket;
        private final ByteBuffer bytes = ByteBuffer.allocate(64);
        private volatile boolean readable;
        private boolean gone;

        SocketBell(Mapping mapping, SocketChannel socket) {
            this.mapping = mapping;
            this.socket = socket;
        }

        @Override
        public void run() {
            readable = true;
        }

        @Override
        public void ring() {
            try {
                socket.write(bytes.clear().limit(1));
            } catch (IOException e) {
                gone = true;
            }
        }

        @Override
        public boolean hasPeerGone() {
            if (readable) {
                readable = false;
                try {
                    gone |= socket.read(bytes.clear()) < 0;
                } catch (IOException e) {
                    gone = true;
                }
            }
            return gone;
        }

        @Override
        public void close() {
            EventSelector.hangUp(socket);
            mapping.close();
            SharedMemoryLinks.this.close();
        }
    }
}
