package io.rankwire.internal.engine;

import io.rankwire.Status;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.memory.Storage;
import io.rankwire.internal.transport.Link;
import org.jspecify.annotations.Nullable;

/** A small blocking receive whose message is the next frame from its source, and goes straight into the tensor. */
final class DirectReceive extends DirectWait {
    private final Peer source;
    private final Region region;
    private final int tag;

    DirectReceive(Communicator group, Peer source, Region region, int tag) {
        super(group);
        this.source = source;
        this.region = region;
        this.tag = tag;
    }

    /** Returns null if the message has not been received. */
    @Nullable
    Status attempt() {
        engine.enter();
        return awaitAndUnlock() ? new Result(group.rankOf(source.rank), tag, region.dtype(), region.shape()) : null;
    }

    @Override
    boolean awaits(Peer peer) {
        return peer.rank == source.rank;
    }

    @Override
    Outlook look() {
        long context = group.context.id;
        if (!isEngineQuiet()
                || group.closed
                || group.hasLeft(source)
                || engine.unmatched.find(context, source.rank, tag) != null) {
            return Outlook.UNUSUAL;
        }
        Link.Peek next = source.inbox.peek(context, tag, region.dtype(), region.shape(), (int) region.bytes());
        if (next == Link.Peek.NOTHING) {
            return Outlook.NOT_YET;
        }
        return next == Link.Peek.SAME && land() ? Outlook.DONE : Outlook.UNUSUAL;
    }

    private boolean land() {
        Storage storage = region.storage();
        if (!storage.lockIfWritable(region.offset(), region.end())) {
            return false;
        }
        try {
            if (!source.inbox.take(group.context.id, storage.block().memory(), region.offset(), (int) region.bytes())) {
                return false;
            }
        } finally {
            storage.unlock();
        }
        engine.history.add(History.Kind.RECEIVE, source.rank, tag, region.dtype(), region.bytes());
        return true;
    }
}
