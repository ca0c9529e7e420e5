package io.rankwire.internal.transport;

import io.rankwire.internal.memory.Allocator;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.SharedHeap;
import io.rankwire.internal.progress.EventSelector;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes links within this process: from a rank to itself, and between ranks that are threads. */
public final class LocalLinks {
    private static final Ring SELF = new Ring(64 << 10);

    private LocalLinks() {}

    public static Endpoint toSelf(EventSelector watcher) {
        Block ring = Allocator.allocateZeros(SELF.byteSize());
        return link("self", SELF, ring, ring, new Bell(watcher, new AtomicInteger(1), 1, ring));
    }

    /** Returns the links among ranks: element {@code [a][b]} is rank a's link to rank b. */
    public static Endpoint[][] mesh(EventSelector[] watchers) {
        int ranks = watchers.length;
        Ring ring = Ring.forPeers(ranks - 1);
        Endpoint[][] links = new Endpoint[ranks][ranks];
        for (int a = 0; a < ranks; a++) {
            links[a][a] = toSelf(watchers[a]);
            for (int b = 0; b < a; b++) {
                Block toA = Allocator.allocateZeros(ring.byteSize());
                Block toB = Allocator.allocateZeros(ring.byteSize());
                AtomicInteger open = new AtomicInteger(2);
                links[a][b] = link("local", ring, toB, toA, new Bell(watchers[b], open, 2, toA, toB));
                links[b][a] = link("local", ring, toA, toB, new Bell(watchers[a], open, 2, toA, toB));
            }
        }
        return links;
    }

    private static Endpoint link(String transport, Ring ring, Block outbound, Block inbound, Doorbell bell) {
        SharedHeap heap = SharedHeap.instance();
        MemorySegment peerHeap = heap == null ? null : heap.memory();
        return new RingLink(transport, ring, outbound.memory(), inbound.memory(), bell, peerHeap);
    }

    private static final class Bell implements Doorbell {
        private final EventSelector peer;
        private final AtomicInteger openEnds;
        private final int ends;
        private final Block[] rings;

        Bell(EventSelector peer, AtomicInteger openEnds, int ends, Block... rings) {
            this.peer = peer;
            this.openEnds = openEnds;
            this.ends = ends;
            this.rings = rings;
        }

        @Override
        public void ring() {
            peer.wake();
        }

        @Override
        public boolean hasPeerGone() {
            return openEnds.get() < ends;
        }

        @Override
        public void close() {
            if (openEnds.decrementAndGet() > 0) {
                peer.wake();
                return;
            }
            for (Block ring : rings) {
                ring.free();
            }
        }
    }
}
