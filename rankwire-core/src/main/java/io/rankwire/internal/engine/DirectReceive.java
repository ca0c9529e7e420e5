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
    private final long head;

    DirectReceive(Communicator group, Peer source, Region region, int tag) {
        super(group);
        this.source = source;
        this.region = region;
        this.tag = tag;
        this.head = Frame.head(Frame.EAGER, region.dtype(), region.shape(), tag);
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
                || engine.posted.wants(context, source.rank, tag)
                || engine.unmatched.find(context, source.rank, tag) != null) {
            return Outlook.UNUSUAL;
        }
        Link.Peek next = source.peek(head, context, 0, (int) region.bytes());
        if (next == Link.Peek.NOTHING) {
            return Outlook.NOT_YET;
        }
        boolean fits =
                next == Link.Peek.SAME && (region.shape().length == 1 || source.inbox.isLastShape(region.shape()));
        return fits && land() ? Outlook.DONE : Outlook.UNUSUAL;
    }

    private boolean land() {
        Storage storage = region.storage();
        if (!storage.lockIfWritable(region.offset(), region.end())) {
            return false;
        }
        boolean wasInterrupted = Thread.currentThread().isInterrupted();
        try {
            source.take(storage.block().memory(), region.offset(), (int) region.bytes());
        } catch (IllegalStateException | InternalError vanished) {
            // The ordinary receive meets the same trouble, and reports it.
            Engine.forgetArenaInterrupt(wasInterrupted);
            return false;
        } finally {
            storage.unlock();
        }
        source.inbox.onTakenDirectly(group.context.id, (int) region.bytes());
        engine.history.add(History.Kind.RECEIVE, source.rank, tag, region.dtype(), region.bytes());
        return true;
    }
}
