package io.rankwire.internal.transport.shm;

import io.rankwire.internal.memory.allocation.SharedHeap;
import io.rankwire.internal.transport.Transport;
import io.rankwire.internal.transport.ring.Ring;
import java.io.IOException;
import java.util.Optional;

/** Joins two processes on one host, if each can map the other's memory. */
public final class ShmTransport implements Transport {
    @Override
    public String name() {
        return "shm";
    }

    @Override
    public String requirement() {
        return "share memory";
    }

    @Override
    public Optional<String> obstacle(Pair pair) {
        return pair.ranksOnHost() == 0 ? Optional.of("they are on different hosts") : Optional.empty();
    }

    @Override
    public Candidate prepare(Pair pair) throws IOException {
        SharedHeap heap = SharedHeap.instance();
        if (heap == null) {
            throw new IOException(SharedHeap.obstacle().orElseThrow());
        }
        return new Mappings(Ring.forPeers(pair.ranksOnHost() - 1), heap.address());
    }
}
