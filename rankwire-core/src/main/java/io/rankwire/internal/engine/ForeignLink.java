package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A link to a peer that is not a Rankwire engine. It turns the engine's frames into the few verbs that such a peer can
 * follow: every message is offered, has a size but no type, and moves once it is accepted. There are no heartbeats and no
 * diagnoses.
 *
 * <p>The abstract verbs must always take what they are given. The methods named {@code on...} tell the engine what the peer
 * did; call them only from {@link #poll} or {@link #underLock}.
 */
public abstract class ForeignLink implements Endpoint {
    /** The {@linkplain Communicator#id identity} of the world. */
    public static final long WORLD = Context.WORLD;

    /** What a message is matched by, besides its sender. */
    public record Label(long group, boolean collective, int tag) {
        static Label of(long context, int tag) {
            return new Label(Context.groupOf(context), Context.isCollective(context), tag);
        }

        long context() {
            return collective ? Context.collectivesOf(group) : group;
        }
    }

    private static final long[] FLAT = {0};

    private final ByteBuffer offerWords = Frame.newOffer();
    private final MemorySegment offerPayload = MemorySegment.ofBuffer(offerWords);
    private @Nullable Peer attached;

    protected ForeignLink() {}

    final void attach(Peer peer) {
        attached = peer;
    }

    private Peer peer() {
        return Objects.requireNonNull(attached);
    }

    /** Announces a message. Its bytes come through {@link #sendBulk} after {@link #onAccepted}. */
    protected abstract void offer(long transfer, Label label, long bytes);

    /** Ends an accepted message, all of whose bytes have been taken. */
    protected abstract void finish(long transfer);

    /** Takes back a message. It is half sent only if its memory has vanished. Answer with {@link #onWithdrawn}. */
    protected abstract void withdraw(long transfer);

    /** Asks for the bytes of the peer's offer, or says that the engine has forgotten it. */
    protected abstract void answer(long transfer, boolean wanted);

    /** Hints that a receive waits for this peer's next message with the label, so asking early would save time. */
    protected abstract void expect(Label label, long bytes);

    /** Says that such a receive has been withdrawn. */
    protected abstract void expectNoLonger(Label label);

    /** Says that this rank has closed a subgroup. What it has sent there is still to be delivered. */
    protected abstract void leave(long group);

    /** Says that nothing is left to send or receive. Answer with {@link #onGone} once the peer has all that was sent. */
    protected abstract void hangUp();

    @Override
    public final boolean send(long head, long context, long value, MemorySegment payload, long offset, int length) {
        switch (Frame.kind(head)) {
            case Frame.OFFER -> offer(value, Label.of(context, Frame.tag(head)), payload.get(Frame.LONG, offset));
            case Frame.END -> finish(value);
            case Frame.ABORT -> withdraw(value);
            case Frame.ACCEPT -> answer(value, true);
            case Frame.FINISHED, Frame.DECLINE -> answer(value, false);
            case Frame.BYE -> hangUp();
            case Frame.LAST -> {
                if (context != WORLD) {
                    leave(context);
                }
            }
            default -> {
                // The peer has no use for shapes, credit or reasons.
            }
        }
        return true;
    }

    /** Returns the number that the peer's next offer will have. */
    public final long nextOffer() {
        return peer().inbox.messagesReceived + 1;
    }

    /** Presents the peer's next message, which may be {@linkplain #answer answered} before this returns. */
    public final void onOffer(Label label, long bytes) {
        offerWords.putLong(0, bytes).putLong(Long.BYTES, Frame.NONE);
        long head = Frame.head(Frame.OFFER, Datatype.UINT8, FLAT, label.tag);
        peer().onFrame(head, label.context(), nextOffer(), offerPayload, 0, Frame.OFFER_BYTES);
    }

    /** Has an offer answered at once, budget or not, because its bytes are coming. */
    public final void onUnasked(long transfer) {
        peer().inbox.fetchNow(transfer);
    }

    /** Returns what takes the bytes of accepted offers. */
    public final Endpoint.Receiver bulkReceiver() {
        return peer();
    }

    public final void onReceived(long transfer) {
        peer().inbox.onEnd(transfer);
    }

    public final void onAccepted(long transfer) {
        peer().outbox.onAccept(transfer, Frame.NONE);
    }

    public final void onWithdrawn(long transfer) {
        peer().outbox.onAnswer(transfer, false);
    }

    /** Fails a send, because the peer's receive has another size. */
    public final void onMisfit(long transfer, long bytes, long peersBytes) {
        peer().outbox
                .fail(
                        transfer,
                        send -> new Failure.Mismatch(
                                send.subject() + " has " + bytes + " bytes for rank "
                                        + send.group.rankOf(peer().rank) + ", but that rank receives " + peersBytes
                                        + "; nothing was sent, and its receive still waits. Give both sides the same dtype and count"));
    }

    /**
     * Says that the peer has left a group, and fails the transfers that were open there.
     *
     * @param how the end of a sentence that starts with its name
     */
    public final void onLeft(long group, String how, long[] sends, long[] offers) {
        Peer peer = peer();
        Reason lost = operation -> operation.group.lost(operation, peer);
        peer.engine.groups.onLeft(group, peer, how);
        for (long transfer : sends) {
            peer.outbox.fail(transfer, lost);
        }
        for (long transfer : offers) {
            peer.inbox.fail(transfer, lost);
        }
    }

    /** Says that the peer has left every group, and returns what {@link #poll} then does. It does not count as a death. */
    public final int onGone(String how) {
        peer().onHangUp(how);
        return ENDED;
    }

    /** Returns how many collectives this rank has started in an open group. */
    public final long collectivesStarted(long group) {
        return peer().engine.groups.collectivesStarted(group);
    }

    /** Runs an action for a thread outside the engine, and has the link polled soon. */
    public final void underLock(Runnable action) {
        Engine engine = peer().engine;
        engine.lock();
        try {
            action.run();
            engine.stirred = true;
        } finally {
            engine.unlock();
        }
    }

    /** No payload fits, so nothing is sent eagerly. */
    @Override
    public final int payloadLimit() {
        return -1;
    }

    @Override
    public final @Nullable MemorySegment peerHeap() {
        return null;
    }

    @Override
    public final boolean isBuffered() {
        return true;
    }

    @Override
    public final boolean isMidBulk() {
        return false;
    }

    @Override
    public final void abandonBulk() {
        // Zeros would pass for data. The withdrawal follows.
    }

    @Override
    public final void nudge() {
        // No memory is shared.
    }
}
