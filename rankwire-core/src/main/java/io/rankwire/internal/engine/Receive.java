package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A wish for a message: to put in a given tensor, to put in a new one, or only to hear of. */
public final class Receive extends Transfer {
    /** The wildcard for a source or a tag. */
    public static final int ANY = Integer.MIN_VALUE;

    enum Mode {
        INTO,
        NEW,
        PROBE,
        /** For a collective's {@link Loan}, of any size up to the given one. */
        BORROW
    }

    final Mode mode;

    // Its place in PostedReceives, until it is matched.
    boolean isPosted;
    MatchTable.@Nullable Entry<Receive> entry;
    long order;

    @Nullable
    Envelope matched;

    @Nullable
    Loan loan;

    private @Nullable Region allocated;

    Receive(Communicator group, boolean blocking, Mode mode, long context, int source, int tag, Span span) {
        super(group, blocking, context, source, tag, span);
        this.mode = mode;
    }

    boolean isProbe() {
        return mode == Mode.PROBE;
    }

    boolean hasWildcard() {
        return peer == ANY || tag == ANY;
    }

    boolean asksFor(long messageContext, int source, int messageTag) {
        return context == messageContext && (peer == source || peer == ANY) && (tag == messageTag || tag == ANY);
    }

    @Override
    void start() {
        if (!endAtOnce()) {
            engine.posted.add(this);
            ForeignLink foreign = foreignSource();
            if (foreign != null) {
                foreign.expect(ForeignLink.Label.of(context, tag), bytes);
                engine.peers[peer].outbox.flushAfterSend(!blocking && parent == null);
            }
        }
    }

    /** Returns the link that should hear of this receive before its message is offered, if one should. */
    private @Nullable ForeignLink foreignSource() {
        return mode == Mode.INTO && !hasWildcard() ? engine.peers[peer].foreign : null;
    }

    /** Takes a message that is already here, or fails if none can come. Returns false if it has to wait. */
    boolean endAtOnce() {
        Arrival arrival = engine.unmatched.find(context, peer, tag);
        Peer lost = group.obstacle(peer, arrival);
        if (lost != null) {
            fail(group.lost(this, lost));
        } else if (arrival == null) {
            return false;
        } else if (isProbe()) {
            answerProbe(arrival.envelope);
        } else {
            engine.unmatched.remove(arrival);
            arrival.deliverTo(this);
        }
        return true;
    }

    void answerProbe(Envelope envelope) {
        matched = envelope;
        end(null);
    }

    /** Pairs this with a message. Returns false, having failed, if the message does not fit the tensor. */
    boolean match(Envelope envelope) {
        matched = envelope;
        if (fits(envelope)) {
            return true;
        }
        fail(new Failure.Mismatch(subject() + misfit(envelope)));
        return false;
    }

    private String misfit(Envelope envelope) {
        int source = group.rankOf(envelope.peer().rank);
        if (parent != null) {
            return " expects " + bytes + " bytes from rank " + source + ", but that rank sends " + envelope.bytes()
                    + ". Give all ranks the same dtype and count";
        }
        return " does not fit the message from rank " + source + " with tag " + envelope.tag() + ", which is "
                + envelope.tensor()
                + (envelope.isUntyped()
                        ? " and not " + bytes + "; give both sides the same dtype and count"
                        : "; the dtypes and element counts must be equal, and the shapes too unless one is one-dimensional");
    }

    boolean fits(Envelope envelope) {
        long[] dimensions = envelope.dimensions();
        if (mode == Mode.BORROW) {
            return envelope.bytes() <= bytes;
        }
        return mode != Mode.INTO
                || (envelope.isUntyped() && envelope.bytes() == bytes)
                || (envelope.dtype() == dtype
                        && envelope.bytes() == bytes
                        && (dimensions == null || Shapes.fit(shape, dimensions)));
    }

    private Envelope envelope() {
        return Objects.requireNonNull(matched);
    }

    /** Makes sure that there is a tensor. Returns false, having failed, if there is no memory for one. */
    boolean allocate() {
        try {
            if (loan != null) {
                block = Loan.allocate(envelope().bytes());
                loan.copy = block;
            } else if (mode == Mode.NEW) {
                allocated = Region.allocate(envelope().dtype(), envelope().shape());
                block = allocated.storage().block();
            }
            return true;
        } catch (OutOfMemoryError e) {
            fail(new Failure(subject() + " found no memory for " + envelope().tensor(), e));
            return false;
        }
    }

    /** Ends by making a buffered payload the new tensor, if one is wanted and the payload will do. */
    boolean adopt(Block payload) {
        if (loan != null) {
            loan.copy = payload;
            succeed();
            return true;
        }
        if (mode != Mode.NEW || !payload.memory().isNative()) {
            return false;
        }
        Envelope envelope = envelope();
        allocated = new Region(Storage.own(payload), 0, envelope.bytes(), envelope.dtype(), envelope.shape());
        succeed();
        return true;
    }

    /** Ends by copying in the whole payload. */
    void land(MemorySegment buffer, long from) {
        if (block.isOnDevice()) {
            new DeviceReceive(this).land(buffer, from);
        } else if (allocate() && write(0, buffer, from, envelope().bytes())) {
            succeed();
        }
    }

    /** Copies in part of the payload. Returns false, having failed, if the tensor's memory has vanished. */
    boolean write(long position, MemorySegment buffer, long from, long length) {
        try {
            Bytes.copy(buffer, from, block.memory(), offset + position, length);
            return true;
        } catch (IllegalStateException | InternalError e) {
            fail(memoryVanished(e), true);
            return false;
        }
    }

    void succeed() {
        Envelope envelope = envelope();
        if (parent == null) {
            engine.history.add(
                    History.Kind.RECEIVE, envelope.peer().rank, envelope.tag(), envelope.dtype(), envelope.bytes());
        }
        if (claim != null) {
            claim.succeed();
        }
        block = NO_MEMORY;
        end(null);
    }

    void fail(Failure failure) {
        fail(failure, false);
    }

    void fail(Failure failure, boolean wrote) {
        if (claim != null) {
            claim.fail(failure, wrote);
        }
        if (loan != null) {
            loan.release();
        }
        if (allocated != null) {
            allocated.storage().close();
            allocated = null;
        }
        block = NO_MEMORY;
        end(failure);
    }

    @Override
    void withdraw(Failure cause) {
        if (engine.posted.remove(this)) {
            ForeignLink foreign = foreignSource();
            if (foreign != null) {
                foreign.expectNoLonger(ForeignLink.Label.of(context, tag));
            }
            discard();
            fail(cause);
        }
    }

    @Override
    public boolean cancel() {
        engine.enter();
        try {
            boolean unmatched = isPosted;
            if (unmatched) {
                withdraw(new Failure.Cancelled(subject() + " was cancelled"));
            }
            return unmatched;
        } finally {
            engine.unlock();
        }
    }

    @Override
    boolean addBlockers(BitSet worldRanks) {
        if (peer == ANY) {
            group.addRemainingMembers(worldRanks);
        } else {
            worldRanks.set(peer);
        }
        return isPosted;
    }

    /** Returns the new tensor's memory, after the receive has succeeded. */
    public Region allocated() {
        return Objects.requireNonNull(allocated);
    }

    @Override
    Result status() {
        Envelope envelope = envelope();
        if (envelope.isUntyped() && mode == Mode.INTO) {
            return new Result(group.rankOf(envelope.peer().rank), envelope.tag(), dtype, shape);
        }
        return new Result(group.rankOf(envelope.peer().rank), envelope.tag(), envelope.dtype(), envelope.shape());
    }

    @Override
    public String describe() {
        String call = switch (mode) {
            case INTO -> (blocking ? "recv(" : "irecv(") + Shapes.describe(dtype, shape) + ", ";
            case NEW, BORROW -> blocking ? "recvNew(" : "irecvNew(";
            case PROBE -> blocking ? "probe(" : "tryProbe(";
        };
        return call + "src=" + (peer == ANY ? "ANY_SOURCE" : group.rankOf(peer)) + ", tag="
                + (tag == ANY ? "ANY_TAG" : tag) + ")" + group.suffix();
    }
}
