package io.rankwire.internal.transport.local;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ring.Doorbell;
import io.rankwire.internal.transport.ring.Ring;
import io.rankwire.internal.transport.ring.RingEndpoint;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;

/** Makes endpoints within this process: from a rank to itself, and between ranks that are threads. */
public final class LocalEndpoints {
    private static final Ring SELF = new Ring(64 << 10);

    private LocalEndpoints() {}

    public static Endpoint toSelf(EventSelector selector) {
        Block ring = Allocator.allocateZeros(SELF.byteSize());
        return endpoint("self", SELF, ring, ring, new ThreadDoorbell(selector, new AtomicInteger(1), 1, ring));
    }

    /** Returns the endpoints among ranks: element {@code [a][b]} is rank a's endpoint to rank b. */
    public static Endpoint[][] mesh(EventSelector[] selectors) {
        int ranks = selectors.length;
        Ring ring = Ring.forPeers(ranks - 1);
        Endpoint[][] endpoints = new Endpoint[ranks][ranks];
        for (int a = 0; a < ranks; a++) {
            endpoints[a][a] = toSelf(selectors[a]);
            for (int b = 0; b < a; b++) {
                Block toA = Allocator.allocateZeros(ring.byteSize());
                Block toB = Allocator.allocateZeros(ring.byteSize());
                AtomicInteger open = new AtomicInteger(2);
                endpoints[a][b] =
                        endpoint("local", ring, toB, toA, new ThreadDoorbell(selectors[b], open, 2, toA, toB));
                endpoints[b][a] =
                        endpoint("local", ring, toA, toB, new ThreadDoorbell(selectors[a], open, 2, toA, toB));
            }
        }
        return endpoints;
    }

    private static Endpoint endpoint(String transport, Ring ring, Block outbound, Block inbound, Doorbell bell) {
        SharedHeap heap = SharedHeap.instance();
        MemorySegment peerHeap = heap == null ? null : heap.memory();
        return new RingEndpoint(transport, ring, outbound.memory(), inbound.memory(), bell, peerHeap);
    }

    private static final class ThreadDoorbell implements Doorbell {
        private final EventSelector peer;
        private final AtomicInteger openEnds;
        private final int ends;
        private final Block[] rings;

        ThreadDoorbell(EventSelector peer, AtomicInteger openEnds, int ends, Block... rings) {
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
