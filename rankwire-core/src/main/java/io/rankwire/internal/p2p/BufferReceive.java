package io.rankwire.internal.p2p;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.buffer.StridedBuffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.protocol.EagerProtocol;
import io.rankwire.internal.protocol.Landing;
import io.rankwire.internal.protocol.RendezvousReceive;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A receive into a given buffer, which the message must fill. */
public final class BufferReceive extends Receive {
    private static final Block NO_BLOCK = HostBuffer.EMPTY.block();

    /** The thread that may use it again, if it is for blocking calls. */
    final long threadId = Thread.currentThread().threadId();

    private Datatype dtype = Datatype.UINT8;
    long bytes;

    /** Dropped at the end, so that a request which the program keeps does not keep its tensor. */
    private Block block = NO_BLOCK;

    private long offset;
    private long mark;

    /** Stands in for those three if the bytes are not contiguous. */
    private @Nullable StridedBuffer strided;

    private final @Nullable Claim ownClaim = isBlocking() ? new Claim(true, true) : null;
    private @Nullable Result result;

    /** Creates one that has yet to {@link #claim} its tensor. */
    BufferReceive(Communicator group, boolean blocking) {
        super(group, blocking, group.id(), ANY, ANY);
    }

    /** Creates a step of a collective. */
    public BufferReceive(Communicator group, int src, int tag, Buffer buffer) {
        super(group, false, Contexts.collectivesOf(group.id()), src, tag);
        block = buffer.block();
        offset = buffer.offset();
        bytes = buffer.bytes();
        mark = buffer.mark();
        strided = buffer instanceof StridedBuffer view ? view : null;
    }

    /** Readies it for a message, and claims the bytes that it writes. Call it with no lock held. */
    void claim(Region region, int src, int tag) {
        restart();
        askFor(src, tag);
        dtype = region.dtype();
        shape = region.shape();
        offset = region.offset();
        bytes = region.bytes();
        claim = region.storage().claim(ownClaim != null ? ownClaim : new Claim(true, false), this, region, false);
        block = region.storage().block();
        mark = block.mark();
        strided = region.layout() == null ? null : StridedBuffer.of(region);
    }

    /** Returns whether no other thread can know of one that has succeeded, so that it may {@link #claim} again. */
    boolean isReusable() {
        return ownClaim != null && ownClaim.isReusable();
    }

    private Buffer buffer() {
        return strided != null ? strided : Buffer.of(block, offset, bytes, mark);
    }

    @Override
    protected void start() {
        super.start();
        if (isAnnounced()) {
            announce(engine.peers[source].channel);
        }
    }

    /** Returns whether it waits for a peer that should hear of it before the message is offered. */
    private boolean isAnnounced() {
        return isPosted && !hasWildcard() && engine.peers[source].channel.isForeign();
    }

    private void announce(Channel channel) {
        channel.expect(context, tag, bytes);
        if (isBlocking() || parent != null) {
            progress.flush(channel);
        } else {
            progress.flushSoon(channel);
        }
    }

    @Override
    public void withdraw(Failure cause) {
        if (isAnnounced()) {
            engine.peers[source].channel.expectNoLonger(context, tag);
        }
        super.withdraw(cause);
    }

    @Override
    protected boolean fits(Envelope envelope) {
        long[] dimensions = envelope.dimensions();
        return envelope.bytes() == bytes
                && (envelope.dtype() == dtype || envelope.dtype() == null)
                && (dimensions == null || Shapes.fit(shape, dimensions));
    }

    @Override
    protected String misfit(Envelope envelope) {
        if (parent != null) {
            return " expects " + bytes + " bytes from rank " + group.rankOf(envelope.source())
                    + ", but that rank sends " + envelope.bytes() + ". Give all ranks the same dtype and count";
        }
        return super.misfit(envelope) + " with tag " + envelope.tag() + ", which is " + envelope.tensor()
                + (envelope.dtype() == null
                        ? " and not " + bytes + "; give both sides the same dtype and count"
                        : "; the dtypes and element counts must be equal, and the shapes too unless one is one-dimensional");
    }

    @Override
    protected void land(MemorySegment payload, long from) {
        boolean landed = strided == null
                ? EagerProtocol.tryLand(payload, from, block, offset, bytes, this)
                : EagerProtocol.tryLand(payload, from, strided, this);
        if (!landed) {
            super.land(payload, from);
        }
    }

    @Override
    public void onBuffered(Block payload) {
        Landing.start(progress, payload, buffer(), this);
    }

    @Override
    protected void fetch(RendezvousReceive offer) {
        offer.fetch(buffer());
    }

    @Override
    protected void release(boolean succeeded) {
        block = NO_BLOCK;
        strided = null;
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public Result result() {
        Envelope envelope = envelope();
        int from = group.rankOf(envelope.source());
        boolean isAsAsked = envelope.dtype() == null || (envelope.dimensions() == null && shape.length == 1);
        long[] sent = isAsAsked ? shape : envelope.shape();
        Result last = result;
        if (last == null
                || last.source() != from
                || last.tag() != envelope.tag()
                || last.dtype() != dtype
                || last.shape() != sent) {
            last = new Result(from, envelope.tag(), dtype, sent);
            result = last;
        }
        return last;
    }

    @Override
    protected String method() {
        return isBlocking() ? "recv" : "irecv";
    }

    @Override
    protected String tensor() {
        return Shapes.describe(dtype, shape);
    }
}
