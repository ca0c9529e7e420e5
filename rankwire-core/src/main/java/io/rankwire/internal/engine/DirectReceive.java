package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Region;
import io.rankwire.internal.memory.Storage;
import io.rankwire.internal.transport.Link;
import org.jspecify.annotations.Nullable;

/** A small receive whose message is the next frame from its source, and goes straight into the tensor. */
final class DirectReceive extends DirectWait {
    private final Peer source;
    private final Region region;
    private final int src;
    private final int tag;

    DirectReceive(Communicator group, Region region, int src, int tag) {
        super(group);
        this.source = engine.peers[group.worldRank(src)];
        this.region = region;
        this.src = src;
        this.tag = tag;
    }

    /** Returns false if the message has not been received. */
    boolean await() {
        engine.enter();
        return awaitAndUnlock();
    }

    /** Looks once, for a call that must not wait. Returns its request, or null if the message has not been received. */
    @Nullable
    Operation takeIfHere() {
        engine.enter();
        try {
            if (engine.tracer != null || !resume() || peek() != Link.Peek.SAME || !lockAndLand()) {
                return null;
            }
            try {
                Operation request = new Finished(group, false, region, src, tag);
                request.claim = region.storage().noteWritten(region.offset(), region.end());
                return request;
            } finally {
                region.storage().unlock();
            }
        } finally {
            engine.unlock();
        }
    }

    @Override
    boolean awaits(Peer peer) {
        return peer.rank == source.rank;
    }

    @Override
    boolean resume() {
        long context = group.context.id;
        return !group.closed
                && !group.hasLeft(source)
                && engine.unmatched.find(context, source.rank, tag) == null
                && !engine.posted.wants(context, source.rank, tag);
    }

    @Override
    Outlook look() {
        Link.Peek next = peek();
        if (next == Link.Peek.NOTHING) {
            return Outlook.NOT_YET;
        }
        if (next == Link.Peek.OTHER || !lockAndLand()) {
            return Outlook.UNUSUAL;
        }
        region.storage().unlock();
        return Outlook.DONE;
    }

    private Link.Peek peek() {
        return source.inbox.peek(group.context.id, tag, region.dtype(), region.shape(), (int) region.bytes());
    }

    /** Returns whether it has taken the message, and then still holds the storage's lock. */
    private boolean lockAndLand() {
        Storage storage = region.storage();
        if (!storage.lockIfWritable(region.offset(), region.end())) {
            return false;
        }
        boolean landed = false;
        try {
            landed = source.inbox.take(
                    group.context.id, storage.block().memory(), region.offset(), (int) region.bytes());
        } finally {
            if (!landed) {
                storage.unlock();
            }
        }
        if (landed) {
            engine.history.add(History.Kind.RECEIVE, source.rank, tag, region.dtype(), region.bytes());
        }
        return landed;
    }
}
