package io.rankwire.internal.p2p;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.protocol.LocalCopy;
import io.rankwire.internal.protocol.RendezvousSend;
import io.rankwire.internal.protocol.TransferError;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A message on its way out. Its peer's {@link Outbox} moves it. */
public non-sealed class Send extends Operation implements Outbox.Queued, RendezvousSend.Owner {
    final long context;
    final Peer peer;
    final int tag;
    final Datatype dtype;
    final long[] shape;
    final long bytes;

    /** Empty until its bytes are claimed and once it has ended, so that a request which the program keeps does not keep its tensor. */
    Buffer buffer = HostBuffer.EMPTY;
    /** Its number among the messages to this peer, once it has left. */
    long number;

    @Nullable
    RendezvousSend offer;

    /** Whether the buffer is a private copy. */
    private boolean ownsBuffer;

    /** The destination is a rank of the group. */
    Send(
            Communicator group,
            boolean blocking,
            long context,
            int dst,
            int tag,
            Datatype dtype,
            long[] shape,
            long bytes) {
        super(group, blocking);
        this.context = context;
        this.peer = group.member(dst);
        this.tag = tag;
        this.dtype = dtype;
        this.shape = shape;
        this.bytes = bytes;
    }

    /** Creates a step of a collective. */
    protected Send(Communicator group, int dst, int tag, Buffer buffer) {
        this(group, false, Contexts.collectivesOf(group.id()), dst, tag, Datatype.UINT8, Shapes.FLAT, buffer.bytes());
        this.buffer = buffer;
    }

    /** Claims the bytes that it sends. Call it with no lock held. */
    final void claim(Region region) {
        Claim claimed = region.storage().claim(new Claim(false, isBlocking()), this, region, true);
        // A receive on another thread may detach it as soon as it has the claim.
        progress.run(() -> {
            buffer = Buffer.of(region);
            claim = claimed;
        });
    }

    @Override
    @NotInlined
    protected final void start() {
        if (group.hasLeft(peer)) {
            fail(group.lost(this, peer));
            return;
        }
        peer.outbox.post(this);
        flush();
    }

    private void flush() {
        if (!isBlocking() && parent == null && offer == null) {
            progress.flushSoon(peer.channel);
        } else {
            progress.flush(peer.channel);
        }
    }

    /** Ends one that has left at once, without being posted. */
    final void onSentAtOnce(long startNanos) {
        number = peer.outbox.messagesSent();
        trace(startNanos);
        end(null);
    }

    @Override
    public final void onSent() {
        if (parent == null) {
            engine.history.add(History.Kind.SEND, group, isBlocking(), peer.rank, tag, dtype, shape, bytes);
        }
        release();
        end(null);
    }

    @Override
    public final void onFailed(TransferError error) {
        fail(explain(error));
    }

    private Failure explain(TransferError error) {
        return switch (error) {
            case TransferError.Abandoned abandoned -> abandoned.cause();
            case TransferError.BadMemory bad -> badMemory(bad.cause());
            case TransferError.Misfit misfit ->
                new Failure.Mismatch(subject() + " has " + bytes + " bytes for rank " + group.rankOf(peer.rank)
                        + ", but that rank receives " + misfit.peersBytes()
                        + "; nothing was sent, and its receive still waits. Give both sides the same dtype and count");
            case TransferError.PeerLeft _, TransferError.Withdrawn _ -> peer.lossOf(this);
        };
    }

    private void fail(Failure failure) {
        // A blocking send throws its own error, unless the JVM exits first.
        if (parent == null && (!isBlocking() || engine.groups.isClosing())) {
            engine.undelivered.add(this);
        }
        release();
        end(failure);
    }

    private void release() {
        releaseClaim();
        if (ownsBuffer) {
            buffer.block().free();
        }
        buffer = HostBuffer.EMPTY;
        offer = null;
    }

    private void releaseClaim() {
        if (claim != null) {
            claim.release();
            claim = null;
        }
    }

    @Override
    public final void onUnreadable(TransferError error) {
        Failure failure = explain(error);
        RendezvousSend unreadable = Objects.requireNonNull(offer);
        if (parent != null) {
            // The members hear the reason before they see this send being taken back.
            parent.withdraw(failure);
        }
        unreadable.withdraw(failure);
    }

    @Override
    public final void withdraw(Failure cause) {
        if (offer == null) {
            fail(cause);
        } else if (offer.mustFinish()) {
            finishFromCopy(offer, cause);
        } else {
            offer.withdraw(cause);
        }
        if (peer.rank == engine.rank && parent == null) {
            // The rank's next receive must not find the message that it has just taken back.
            progress.advance();
        }
    }

    /** Succeeds, and leaves the rest to a send that nobody waits for. If there can be no copy for that, it fails after all. */
    private void finishFromCopy(RendezvousSend begun, Failure cause) {
        progress.allocate(bytes, block -> {
            if (block == null) {
                begun.withdraw(cause);
                return;
            }
            Buffer copy = HostBuffer.of(block);
            LocalCopy.start(progress, () -> begun.isDecided() || hasEnded() ? null : buffer, copy, error -> {
                if (error == null && !begun.isDecided() && !hasEnded()) {
                    handOver(begun, copy);
                } else {
                    block.free();
                    if (!hasEnded()) {
                        begun.withdraw(cause);
                    }
                }
            });
        });
    }

    private void handOver(RendezvousSend begun, Buffer copy) {
        Send heir = new Send(group, false, context, group.rankOf(peer.rank), tag, dtype, shape, bytes);
        heir.buffer = copy;
        heir.ownsBuffer = true;
        heir.offer = begun;
        begun.moveTo(copy, heir);
        onSent();
    }

    /** Continues from an equal copy of the bytes. */
    public final void moveTo(Buffer copy) {
        buffer = copy;
        if (offer != null) {
            offer.moveTo(copy, this);
        }
    }

    @Override
    public final void detach() {
        detach(() -> claim == null ? null : buffer, copy -> {
            if (claim == null) {
                return false;
            }
            moveTo(copy);
            ownsBuffer = true;
            releaseClaim();
            return true;
        });
    }

    @Override
    protected final void abandonUnposted() {
        release();
        end(null);
    }

    @Override
    public final boolean addBlockers(BitSet worldRanks) {
        worldRanks.set(peer.rank);
        return offer != null && offer.isOnOffer();
    }

    @Override
    public final int lostPeer() {
        return error() == null ? -1 : peer.rank;
    }

    @Override
    public final Result result() {
        return new Result(group.rank(), tag, dtype, shape);
    }

    @Override
    public final String describe() {
        return CallText.send(group, isBlocking(), Shapes.describe(dtype, shape), peer.rank, tag);
    }
}
