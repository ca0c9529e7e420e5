package io.rankwire.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.os.ProcessId;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Another rank, or this one, as seen over one link: routes its frames, watches its heartbeats and handles its end. */
final class Peer implements Endpoint.Receiver {

    final Engine engine;
    final int rank;
    final Endpoint link;

    /** The same link, if the peer is not a Rankwire engine. */
    final @Nullable ForeignLink foreign;

    final Outbox outbox;
    final Inbox inbox;

    /** How it left, as the end of a sentence that starts with its name. Set once it will send no more messages. */
    @Nullable
    String departure;

    /** Whether it left without announcing its last message. */
    boolean died;

    /** Whether it is lost, but not known to have ended, and so may be going on as the job without this rank. */
    boolean mayGoOn;

    /** Whether it goes on without this rank, or may, and counts on this rank not to do the same. */
    boolean evictedUs;

    /** Whether the link is closed. */
    boolean gone;

    /** Whether it was given up, as opposed to seen to end, and so may yet touch memory that it was told about. */
    boolean mayStillRun;

    long framesReceived;

    final Heartbeat heartbeat;

    private final BooleanSupplier hasProcessEnded;
    /** How many messages had been sent when the peer was last heard, and at the tick before that. */
    private long sentWhenHeard;

    private long sentBeforeHeard;
    private boolean farewellEvicts;

    /** Set by a frame, and acted on once the link has returned from its poll. */
    private @Nullable String farewell;

    private @Nullable ByteArrayOutputStream diagnosis;

    Peer(Engine engine, int rank, Endpoint link, Terms terms) {
        this.engine = engine;
        this.rank = rank;
        this.link = link;
        this.heartbeat = new Heartbeat(
                engine.limits.heartbeatTimeoutNanos(), terms.heartbeatTimeoutNanos(), engine.clock.getAsLong());
        this.hasProcessEnded = ProcessId.watch(link.isBuffered() ? terms.process() : ProcessId.UNKNOWN);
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
            heartbeat.heard = true;
            if (arrived == Endpoint.ENDED || farewell != null) {
                end(judgeEnd(), false, null);
                return true;
            }
        }
        return outbox.pump() || arrived > 0;
    }

    /**
     * Works out what the end of the link means, and returns that in words. Shared memory cannot be cut, so there a link ends
     * only by the peer's end or by this rank's silence. A socket can break with both ends running.
     */
    private String judgeEnd() {
        long pauseNanos = heartbeat.fatalPauseNanos(engine.clock.getAsLong());
        if (farewell != null) {
            mayGoOn = farewellEvicts;
            evictedUs |= farewellEvicts && (pauseNanos > 0 || !link.isBuffered());
            return farewell;
        }
        if (departure == null && foreign == null && pauseNanos > 0) {
            mayGoOn = true;
            evictedUs = true;
            return "died, or gave up on this rank, which was paused and sent no heartbeat for "
                    + Words.duration(pauseNanos);
        }
        mayGoOn =
                departure == null && link.isBuffered() && !(heartbeat.isPeerFresh() && hasProcessEnded.getAsBoolean());
        return "died: its process ended or its connection broke";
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

    private void onControl(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        switch (Frame.kind(head)) {
            case Frame.SHAPE -> inbox.onShape(buffer, offset, length);
            case Frame.OFFER -> inbox.onOffer(head, context, value, buffer, offset, length);
            case Frame.END -> inbox.onEnd(value);
            case Frame.ABORT -> inbox.onAbort(value);
            case Frame.ACCEPT -> outbox.onAccept(value, context);
            case Frame.FINISHED -> outbox.onAnswer(value, true);
            case Frame.DECLINE -> outbox.onAnswer(value, false);
            case Frame.CREDIT -> outbox.onCredit(value);
            case Frame.LAST -> onLast(context, text(buffer, offset, length));
            case Frame.REVOKE -> engine.groups.onRevoke(context, value, Frame.tag(head), text(buffer, offset, length));
            case Frame.BYE -> farewell = departure != null ? departure : "left without a last message";
            case Frame.FAREWELL -> {
                farewell = text(buffer, offset, length);
                farewellEvicts = value != 0;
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

    void checkHeartbeat(long nowNanos, long elapsedNanos) {
        if (gone || rank == engine.rank || foreign != null) {
            return;
        }
        if (heartbeat.heard) {
            sentBeforeHeard = sentWhenHeard;
            sentWhenHeard = outbox.messagesSent;
        }
        if (heartbeat.tick(nowNanos, elapsedNanos)) {
            outbox.heartbeat();
        }
        if (heartbeat.hasPeerTimedOut()) {
            String limit = Words.duration(engine.limits.heartbeatTimeoutNanos());
            drop(
                    "gave up on this rank, which sent no heartbeat for " + limit,
                    "sent no heartbeat for " + limit + ": it is frozen, or the link to it is cut",
                    null);
        }
    }

    /** Closes the link to a peer that may still be running, and tells it why. */
    void drop(String toldToPeer, String how, @Nullable Reason failure) {
        if (gone) {
            return;
        }
        // Over shared memory it is sure to find out that it was given up.
        mayGoOn = departure == null && link.isBuffered();
        if (link.isBuffered() && foreign == null && outbox.messagesSent > sentBeforeHeard) {
            engine.undelivered.addUnconfirmed(this);
        }
        // Only an abort brings its own error. Otherwise this rank goes on without the peer.
        end(how, true, failure, foreign != null ? link::close : () -> Farewell.say(this, toldToPeer, failure == null));
    }

    /**
     * Closes the link and fails what needed it.
     *
     * @param mayStillRun whether the peer may yet touch memory that it was told about
     * @param failure the error, or null for the one that names this peer
     */
    void end(String how, boolean mayStillRun, @Nullable Reason failure) {
        end(how, mayStillRun, failure, link::close);
    }

    private void end(String how, boolean mayStillRun, @Nullable Reason failure, Runnable closeLink) {
        gone = true;
        this.mayStillRun = mayStillRun;
        died = departure == null;
        departure = how;
        Reason lost = failure != null ? failure : operation -> operation.group.lost(operation, this);
        outbox.failAll(lost, mayStillRun);
        inbox.failAll(lost, mayStillRun);
        engine.devices.onGone(this);
        // Once the peer hears of the end it reuses its memory, so this comes after the last touch of that.
        closeLink.run();
        if (died) {
            engine.groups.onDeparted(this);
        }
    }
}
