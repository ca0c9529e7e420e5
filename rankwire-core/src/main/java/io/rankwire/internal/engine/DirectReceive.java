package io.rankwire.internal.engine;

import io.rankwire.Status;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.memory.Storage;
import io.rankwire.internal.transport.Link;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The fast path of a small blocking receive. For the length of a spin the caller keeps the engine's lock and listens in on
 * the source's link. If the next message there is the one it wants and nothing is in the way, it goes straight into the
 * tensor, with no request, claim or table entry. Anything unusual is left to an ordinary {@link Receive}.
 */
final class DirectReceive implements Link.Receiver {
    final Peer source;

    private final Communicator group;
    private final Region region;
    private final int tag;
    private boolean listening = true;
    private @Nullable Status status;

    DirectReceive(Communicator group, Peer source, Region region, int tag) {
        this.group = group;
        this.source = source;
        this.region = region;
        this.tag = tag;
    }

    /** Returns null if the message has not been received. */
    @Nullable
    Status attempt() {
        Engine engine = group.engine;
        engine.enter();
        try {
            if (engine.tracer != null || engine.unmatched.find(group.context.id, source.rank, tag) != null) {
                return null;
            }
            for (int spins = engine.spin.polls; spins > 0 && listening && !group.closed; spins--) {
                engine.callerPolls++;
                if (engine.advance(this)) {
                    spins -= Spin.BUSY_POLL_COST;
                } else {
                    Thread.onSpinWait();
                }
                listening &= !engine.isWanted();
            }
            return status;
        } finally {
            engine.unlock();
        }
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        int kind = Frame.kind(head);
        if (listening && (kind == Frame.EAGER || kind == Frame.OFFER)) {
            // A later message must not overtake this one.
            listening = false;
            if (kind == Frame.EAGER && isWanted(head, context, length) && land(buffer, offset)) {
                source.onTakenDirectly(context, length);
                source.engine.history.add(History.Kind.RECEIVE, source.rank, tag, region.dtype(), length);
                status = new Result(group.rankOf(source.rank), tag, region.dtype(), region.shape());
                return;
            }
        }
        source.onFrame(head, context, value, buffer, offset, length);
    }

    private boolean isWanted(long head, long context, int length) {
        return head == Frame.head(Frame.EAGER, region.dtype(), region.shape(), tag)
                && context == group.context.id
                && length == region.bytes()
                && (region.shape().length == 1 || source.inbox.isLastShape(region.shape()))
                && !source.engine.posted.wants(context, source.rank, tag);
    }

    private boolean land(MemorySegment buffer, long offset) {
        Storage storage = region.storage();
        if (!storage.lockIfWritable(region.offset(), region.end())) {
            return false;
        }
        try {
            Bytes.copy(buffer, offset, storage.block().memory(), region.offset(), region.bytes());
            return true;
        } catch (IllegalStateException | InternalError vanished) {
            // The ordinary receive meets the same trouble, and reports it.
            source.engine.metClosedArena = true;
            return false;
        } finally {
            storage.unlock();
        }
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {
        source.onBulk(transfer, buffer, offset, length);
    }

    @Override
    public @Nullable MemorySegment bulkTarget(long transfer, int length) {
        return source.bulkTarget(transfer, length);
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {
        source.onBulkPlaced(transfer, length);
    }
}
