package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.protocol.EagerProtocol;
import io.rankwire.internal.protocol.Recipient;
import io.rankwire.internal.protocol.RendezvousReceive;
import io.rankwire.internal.protocol.TransferError;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A wish for a message. This class matches it, and a subclass says where its payload goes. */
public abstract class Receive extends Operation implements Recipient {
    /** The wildcard for a source or a tag. */
    public static final int ANY = Integer.MIN_VALUE;

    final long context;

    /** A world rank, or {@link #ANY}. */
    int source;

    int tag;

    // Its place in PostedReceives, until it is matched.
    boolean isPosted;
    MatchTable.@Nullable Entry<Receive> entry;
    long order;

    boolean isMatched;

    /** The shape of the tensor that it fills, once it has one. */
    long[] shape = Shapes.FLAT;

    private final Envelope matched = new Envelope();

    /** The source is a rank of the group. */
    protected Receive(Communicator group, boolean blocking, long context, int src, int tag) {
        super(group, blocking);
        this.context = context;
        askFor(src, tag);
    }

    final void askFor(int src, int tag) {
        this.source = src == ANY ? ANY : group.worldRank(src);
        this.tag = tag;
        isMatched = false;
    }

    /** Returns the name of its call, such as {@code irecv}. */
    protected abstract String method();

    /** Describes the tensor that its call was given, if any. */
    protected String tensor() {
        return "";
    }

    /** Returns whether it can take a message that it matches. */
    protected boolean fits(Envelope envelope) {
        return true;
    }

    /** Says why a message does not fit, as the end of a sentence that starts with the call. */
    protected String misfit(Envelope envelope) {
        return " does not fit the message from " + CallText.ranks(group, List.of(group.rankOf(envelope.source())));
    }

    /** Takes a payload that is valid only during this call. */
    protected void land(MemorySegment buffer, long offset) {
        onBuffered(EagerProtocol.keep(buffer, offset, envelope().bytes()));
    }

    /** Starts to move a payload that is on offer. */
    protected abstract void fetch(RendezvousReceive offer);

    /** Lets go of the memory that it was to fill. */
    protected void release(boolean succeeded) {}

    final boolean hasWildcard() {
        return source == ANY || tag == ANY;
    }

    final boolean asksFor(Envelope envelope) {
        return context == envelope.context()
                && (source == envelope.source() || source == ANY)
                && (tag == envelope.tag() || tag == ANY);
    }

    @Override
    protected void start() {
        if (!takeUnexpected()) {
            engine.posted.add(this);
        }
    }

    /** Takes a message that is already here, or fails if none can come. Returns false if it has to wait. */
    final boolean takeUnexpected() {
        Arrival arrival = engine.unexpected.find(context, source, tag);
        Peer lost = group.obstacle(source, arrival);
        if (lost != null) {
            fail(group.lost(this, lost), false);
        } else if (arrival != null) {
            take(arrival);
        }
        return lost != null || arrival != null;
    }

    @NotInlined
    void take(Arrival arrival) {
        engine.unexpected.remove(arrival);
        arrival.deliverTo(this);
    }

    @NotInlined
    final void take(Envelope envelope, RendezvousReceive offer) {
        if (!match(envelope)) {
            offer.refuse(true);
            return;
        }
        offer.setRecipient(this);
        if (offer.isOnOffer()) {
            fetch(offer);
        }
    }

    /** Pairs this with a message. Returns false, having failed, if the message does not fit. */
    final boolean match(Envelope envelope) {
        matched.set(envelope);
        isMatched = true;
        if (fits(envelope)) {
            return true;
        }
        failToFit(envelope);
        return false;
    }

    private void failToFit(Envelope envelope) {
        fail(new Failure.Mismatch(subject() + misfit(envelope)), false);
    }

    /** Returns the message that it has matched. */
    protected final Envelope envelope() {
        return matched;
    }

    /** Fetches an offered payload into memory of its own, which then comes to {@link #onBuffered}. */
    protected final void fetchIntoNewMemory(RendezvousReceive offer) {
        offer.buffer(() -> {
            offer.refuse(true);
            failForLackOfMemory();
        });
    }

    final void failForLackOfMemory() {
        fail(new Failure(subject() + " found no memory for " + envelope().tensor()), false);
    }

    @Override
    @NotInlined
    public final void onReceived() {
        if (parent == null) {
            Envelope envelope = envelope();
            engine.history.add(
                    History.Kind.RECEIVE,
                    group,
                    isBlocking(),
                    envelope.source(),
                    envelope.tag(),
                    envelope.dtypeOrBytes(),
                    shape,
                    envelope.bytes());
        }
        if (claim != null) {
            claim.succeed();
        }
        release(true);
        end(null);
    }

    @Override
    public final void onFailed(TransferError error, boolean wrote) {
        Peer sender = engine.peers[envelope().source()];
        Failure failure = switch (error) {
            case TransferError.BadMemory bad -> badMemory(bad.cause());
            case TransferError.Withdrawn _ ->
                new Failure(subject() + " failed, because rank " + group.rankOf(sender.rank)
                        + " took the message back: its send timed out, was interrupted or lost its memory");
            default -> sender.lossOf(this);
        };
        if (!hasEnded()) {
            fail(failure, wrote);
        } else if (parent != null) {
            // The collective was reading the payload where it lay.
            parent.onStep(this, failure, false);
        }
    }

    final void fail(Failure failure, boolean wrote) {
        if (claim != null) {
            claim.fail(failure, wrote);
        }
        release(false);
        end(failure);
    }

    @Override
    public void withdraw(Failure cause) {
        if (engine.posted.remove(this)) {
            dropClaim();
            fail(cause, false);
        }
    }

    @Override
    public final boolean cancel() {
        return progress.call(() -> {
            boolean unmatched = isPosted;
            if (unmatched) {
                withdraw(new Failure.Cancelled(subject() + " was cancelled"));
            }
            return unmatched;
        });
    }

    @Override
    public final boolean addBlockers(BitSet worldRanks) {
        if (source == ANY) {
            group.addRemainingMembers(worldRanks);
        } else {
            worldRanks.set(source);
        }
        return isPosted && !(source == ANY && group.hasSparedWildcards());
    }

    @Override
    public Result result() {
        Envelope envelope = envelope();
        return new Result(group.rankOf(envelope.source()), envelope.tag(), envelope.dtypeOrBytes(), envelope.shape());
    }

    @Override
    public final String describe() {
        return CallText.receive(group, method(), tensor(), source, tag);
    }
}
