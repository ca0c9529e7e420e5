package io.rankwire.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.net.Decoder;
import io.rankwire.internal.transport.Link;
import io.rankwire.internal.transport.ProtocolViolation;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Another rank, or this one, as seen over one link: routes its frames, watches its pulse and handles its end. */
final class Peer implements Link.Receiver {
    private static final int HEARTBEATS_PER_TIMEOUT = 8;

    /** A longer gap between ticks means that this process was paused, which says nothing about the peer. */
    private static final long MAX_SILENCE_PER_TICK_NANOS = 4 * Engine.TICK_NANOS;

    final Engine engine;
    final int rank;
    final Link link;

    /** The same link, if the peer is not a Rankwire engine. */
    final @Nullable ForeignLink foreign;

    final Outbox outbox;
    final Inbox inbox;

    /** How it left, as the end of a sentence that starts with its name. Set once it will send no more messages. */
    @Nullable
    String departure;

    /** Whether it left without announcing its last message. */
    boolean died;

    /** Whether it has given this rank up for lost, and goes on without it. */
    boolean evictedUs;

    /** Whether the link is closed. */
    boolean gone;

    /** Whether it was given up, as opposed to seen to end, and so may yet touch memory that it was told about. */
    boolean mayStillRun;

    long framesReceived;

    final long heartbeatNanos;
    private long sinceHeartbeatNanos;
    private long silenceNanos;
    private boolean heard;

    /** Set by a frame, and acted on once the link has returned from its poll. */
    private @Nullable String farewell;

    private @Nullable ByteArrayOutputStream diagnosis;

    Peer(Engine engine, int rank, Link link, Terms terms) {
        this.engine = engine;
        this.rank = rank;
        this.link = link;
        this.heartbeatNanos = terms.heartbeatTimeoutNanos() / HEARTBEATS_PER_TIMEOUT;
        this.outbox = new Outbox(this, terms.creditBytes());
        this.inbox = new Inbox(this);
        this.foreign = link instanceof ForeignLink adapter ? adapter : null;
        if (foreign != null) {
            foreign.attach(this);
        }
    }

    /** Returns true only if an {@link #advance} would find nothing to do. */
    boolean isQuiet() {
        return gone || (link.isQuiet() && !outbox.wantsRoom());
    }

    /** Polls the link and pumps the outbox of a peer that is not gone. */
    boolean advance() {
        int arrived;
        try {
            arrived = link.poll(this);
        } catch (ProtocolViolation | Decoder.Malformed e) {
            violated(e);
            return true;
        }
        if (arrived != 0) {
            heard = true;
            if (arrived == Link.ENDED || farewell != null) {
                end(farewell != null ? farewell : "died: its process ended or its connection broke", false, null);
                return true;
            }
        }
        return outbox.pump() || arrived > 0;
    }

    void violated(RuntimeException violation) {
        drop("dropped this rank for sending " + violation.getMessage(), "sent " + violation.getMessage(), null);
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        if (Frame.kind(head) == Frame.EAGER) {
            framesReceived++;
            inbox.onEager(head, context, buffer, offset, length);
        } else if (Frame.kind(head) == Frame.NOTE) {
            framesReceived++;
            inbox.bytesReceived += length;
            engine.notes.onNote(head, context, value, buffer, offset, length);
        } else {
            framesReceived += Frame.isCounted(head) ? 1 : 0;
            onControl(head, context, value, buffer, offset, length);
        }
    }

    /** Compares the next frame with the one that a {@link DirectWait} wants. */
    Link.Peek peek(long head, long context, long value, int length) {
        return gone ? Link.Peek.OTHER : link.peek(head, context, value, length);
    }

    /** Takes the frame that {@link #peek} has found. */
    void take(MemorySegment target, long offset, int length) {
        link.take(target, offset, length);
        framesReceived++;
        heard = true;
    }

    private void onControl(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        switch (Frame.kind(head)) {
            case Frame.SHAPE -> inbox.onShape(buffer, offset, length);
            case Frame.OFFER -> inbox.onOffer(head, context, value, buffer, offset, length);
            case Frame.END -> inbox.onEnd(value);
            case Frame.ABORT -> inbox.onAbort(value);
            case Frame.ACCEPT -> outbox.onAccept(value, context, (head & Frame.REWINDABLE) != 0);
            case Frame.MARK -> inbox.onMark(value);
            case Frame.RECEIPT -> outbox.onReceipt(value);
            case Frame.REWIND -> inbox.streaming(value).rewind();
            case Frame.FINISHED -> outbox.onAnswer(value, true);
            case Frame.DECLINE -> outbox.onAnswer(value, false);
            case Frame.CREDIT -> outbox.onCredit(value);
            case Frame.LAST -> onLast(context, text(buffer, offset, length));
            case Frame.REVOKE -> engine.groups.onRevoke(context, value, Frame.tag(head), text(buffer, offset, length));
            case Frame.BYE -> farewell = departure != null ? departure : "left without a last message";
            case Frame.FAREWELL -> {
                farewell = text(buffer, offset, length);
                evictedUs = value != 0;
            }
            case Frame.HEARTBEAT -> {}
            case Frame.MOVE -> onMove(Frame.tag(head), value, ByteBuffer.wrap(bytes(buffer, offset, length)));
            case Frame.DIAGNOSIS -> onDiagnosis(bytes(buffer, offset, length), (head & Frame.MORE) != 0);
            default -> throw new ProtocolViolation("a frame of the unknown kind " + Frame.kind(head));
        }
    }

    private void onMove(int step, long transfer, ByteBuffer ticket) {
        try {
            switch (step) {
                case Frame.MOVE_PROPOSE -> outbox.onDevice(transfer).onPropose(ticket);
                case Frame.MOVE_START -> inbox.streaming(transfer).onDevice().onStart(ticket);
                case Frame.MOVE_STOP -> inbox.streaming(transfer).onDevice().onStop();
                case Frame.MOVE_DONE, Frame.MOVE_FAILED ->
                    outbox.onDevice(transfer).onDone(step == Frame.MOVE_DONE);
                case Frame.MOVE_MEMO -> engine.devices.onMemo(this, ticket);
                default -> throw new ProtocolViolation("the unknown step " + step + " of a move");
            }
        } catch (BufferUnderflowException e) {
            throw new ProtocolViolation("a ticket that is too short");
        }
    }

    private static byte[] bytes(MemorySegment buffer, long offset, int length) {
        return buffer.asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE);
    }

    private static String text(MemorySegment buffer, long offset, int length) {
        return new String(bytes(buffer, offset, length), UTF_8);
    }

    private void onLast(long context, String how) {
        if (context != Context.WORLD) {
            engine.groups.onLeft(context, this, null);
        } else if (departure == null) {
            departure = how;
            engine.groups.onDeparted(this);
        }
    }

    /** Takes the end of the link for a clean close. */
    void onHangUp(String how) {
        onLast(Context.WORLD, how);
        farewell = how;
    }

    private void onDiagnosis(byte[] piece, boolean more) {
        ByteArrayOutputStream whole = diagnosis == null ? new ByteArrayOutputStream() : diagnosis;
        if (whole.size() + piece.length > Frame.MAX_DIAGNOSIS_BYTES) {
            throw new ProtocolViolation("a diagnosis over the limit of " + Frame.MAX_DIAGNOSIS_BYTES + " bytes");
        }
        whole.writeBytes(piece);
        diagnosis = more ? whole : null;
        if (!more) {
            engine.investigator.onMessage(rank, whole.toByteArray());
        }
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {
        inbox.streaming(transfer).take(buffer, offset, length);
    }

    @Override
    public @Nullable ByteBuffer bulkTarget(long transfer, int length) {
        return inbox.streaming(transfer).window(length);
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {
        inbox.streaming(transfer).placed(length);
    }

    @Override
    public int readBulk(long transfer, int length, Link.ArrayReader reader) {
        return inbox.streaming(transfer).read(length, reader);
    }

    void checkPulse(long elapsedNanos) {
        if (gone || rank == engine.rank || foreign != null) {
            return;
        }
        sinceHeartbeatNanos += elapsedNanos;
        if (sinceHeartbeatNanos >= heartbeatNanos) {
            sinceHeartbeatNanos = 0;
            outbox.heartbeat();
        }
        silenceNanos = heard ? 0 : silenceNanos + Math.min(elapsedNanos, MAX_SILENCE_PER_TICK_NANOS);
        heard = false;
        long timeoutNanos = engine.limits.heartbeatTimeoutNanos();
        // The silence began up to a tick before it was noticed, and the next check is a tick away.
        if (silenceNanos >= Math.max(timeoutNanos / 2, timeoutNanos - 2 * Engine.TICK_NANOS)) {
            String limit = Words.duration(timeoutNanos);
            drop(
                    "gave up on this rank, which sent no heartbeat for " + limit,
                    "sent no heartbeat for " + limit + ": it is frozen, or the link to it is cut",
                    null);
        }
    }

    /** Closes the link to a peer that may still be running, and tells it why if there is room. */
    void drop(String toldToPeer, String how, @Nullable Failure failure) {
        if (!gone) {
            // Only an abort brings its own error. Otherwise this rank goes on without the peer.
            end(how, true, failure, () -> outbox.farewell(toldToPeer, failure == null));
        }
    }

    /**
     * Closes the link and fails what needed it.
     *
     * @param mayStillRun whether the peer may yet touch memory that it was told about
     * @param failure the error, or null for the one that names this peer
     */
    void end(String how, boolean mayStillRun, @Nullable Failure failure) {
        end(how, mayStillRun, failure, () -> {});
    }

    private void end(String how, boolean mayStillRun, @Nullable Failure failure, Runnable lastWord) {
        gone = true;
        this.mayStillRun = mayStillRun;
        died = departure == null;
        departure = how;
        Failure lost = failure != null ? failure : operation -> operation.group.lost(operation, this);
        outbox.failAll(lost, mayStillRun);
        inbox.failAll(lost, mayStillRun);
        engine.devices.onGone(this);
        // Once the peer hears of the end it reuses its memory, so this comes after the last touch of that.
        lastWord.run();
        link.close();
        if (died) {
            engine.groups.onDeparted(this);
        }
    }
}
