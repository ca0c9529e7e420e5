package io.rankwire.internal.p2p;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.protocol.EagerProtocol;
import io.rankwire.internal.protocol.Landing;
import io.rankwire.internal.protocol.RendezvousReceive;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;

/** A receive into a given buffer, which the message must fill. */
public final class BufferReceive extends Receive {
    private final Datatype dtype;
    private final long[] shape;
    final long bytes;
    /** Empty until its bytes are claimed and once it has ended, so that a request which the program keeps does not keep its tensor. */
    private Buffer buffer = HostBuffer.EMPTY;

    BufferReceive(
            Communicator group,
            boolean blocking,
            long context,
            int src,
            int tag,
            Datatype dtype,
            long[] shape,
            long bytes) {
        super(group, blocking, context, src, tag);
        this.dtype = dtype;
        this.shape = shape;
        this.bytes = bytes;
    }

    /** Creates a step of a collective. */
    public BufferReceive(Communicator group, int src, int tag, Buffer buffer) {
        this(group, false, Contexts.collectivesOf(group.id()), src, tag, Datatype.UINT8, Shapes.FLAT, buffer.bytes());
        this.buffer = buffer;
    }

    /** Claims the bytes that it writes. Call it with no lock held. */
    void claim(Region region) {
        claim = region.storage().claim(this, region.offset(), region.end(), false, true, isBlocking());

        buffer = Buffer.of(region);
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
    protected void land(MemorySegment payload, long offset) {
        EagerProtocol.land(progress, payload, offset, buffer, this);
    }

    @Override
    public void onBuffered(Block payload) {
        Landing.start(progress, payload, buffer, this);
    }

    @Override
    protected void fetch(RendezvousReceive offer) {
        offer.fetch(buffer);
    }

    @Override
    protected void release(boolean succeeded) {
        buffer = HostBuffer.EMPTY;
    }

    @Override
    public Result result() {
        Envelope envelope = envelope();
        long[] sent = envelope.dimensions() == null && shape.length == 1 ? shape : envelope.shape();
        return new Result(
                group.rankOf(envelope.source()), envelope.tag(), dtype, envelope.dtype() == null ? shape : sent);
    }

    @Override
    protected String call() {
        return (isBlocking() ? "recv(" : "irecv(") + Shapes.describe(dtype, shape) + ", ";
    }
}
