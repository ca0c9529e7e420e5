package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.channel.MessageListener;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.os.ProcessId;
import io.rankwire.internal.protocol.Transfers;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Another rank, or this one, as seen through its channel: takes its verbs, and handles its end. */
public final class Peer implements MessageListener {
    public final int rank;
    public final Channel channel;
    public final Transfers transfers;
    public final Outbox outbox;
    public final Heartbeat heartbeat;

    final Inbox inbox;
    private final MessageEngine engine;
    private final BooleanSupplier hasProcessEnded;

    private @Nullable String departure;
    /** Whether it left without announcing its last message. */
    private boolean died;

    private boolean gone;
    private boolean mayStillRun;
    /** Whether it is lost, but not known to have ended, and so may be going on as the job without this rank. */
    private boolean mayGoOn;

    private boolean evictedUs;
    /** What fails the operations that need it, if that is not its own loss. */
    private @Nullable Reason endReason;

    /** How many messages had been sent when the peer was last heard, and at the tick before that. */
    private long sentWhenHeard;

    private long sentBeforeHeard;

    /** Set by a verb, and acted on once the channel has returned from its poll. */
    private @Nullable String lastWords;

    private boolean dismissedUs;

    /** What the end of the channel will mean, if the peer has said that its process is about to end. */
    private @Nullable String announcedExit;

    Peer(MessageEngine engine, int rank, Channel channel, Terms terms, long heartbeatTimeoutNanos) {
        this.engine = engine;
        this.rank = rank;
        this.channel = channel;
        this.heartbeat =
                new Heartbeat(heartbeatTimeoutNanos, terms.heartbeatTimeoutNanos(), engine.progress.nowNanos());
        this.hasProcessEnded = ProcessId.watch(channel.isBuffered() ? terms.process() : ProcessId.UNKNOWN);
        this.transfers = new Transfers(engine.progress, channel, engine.movers, engine.rank, rank, this::onViolation);
        this.outbox = new Outbox(engine.progress, channel, transfers, terms.creditBytes());
        this.inbox = new Inbox(engine, channel, transfers);
        channel.open(engine.progress, this, transfers);
    }

    /** Returns how it left, as the end of a sentence that starts with its name, once it will send no more messages. */
    public @Nullable String departure() {
        return departure;
    }

    public boolean hasDied() {
        return died;
    }

    /** Returns whether its channel is closed. */
    public boolean isGone() {
        return gone;
    }

    /** Returns whether it was given up, as opposed to seen to end, and so may yet touch memory that it was told about. */
    public boolean mayStillRun() {
        return mayStillRun;
    }

    boolean mayGoOn() {
        return mayGoOn;
    }

    /** Returns whether it goes on without this rank, or may, and counts on this rank not to do the same. */
    public boolean hasEvictedUs() {
        return evictedUs;
    }

    public void noteEviction() {
        evictedUs = true;
    }

    public long bytesSent() {
        return outbox.eagerBytes + transfers.bytesSent();
    }

    public long bytesReceived() {
        return inbox.eagerBytes + transfers.bytesReceived();
    }

    /** Returns true only if a {@link #poll} would find nothing to do. */
    boolean isQuiet() {
        return gone || (channel.isQuiet() && !outbox.hasWork());
    }

    @NotInlined
    boolean poll() {
        int arrived;
        try {
            arrived = channel.poll();
        } catch (ProtocolViolation | Decoder.Malformed e) {
            onViolation(e);
            return true;
        }
        if (arrived != 0) {
            heartbeat.heard = true;
            if (arrived == Endpoint.ENDED || lastWords != null) {
                close(judgeEnd(), false);
                return true;
            }
        }
        return outbox.pump() || arrived > 0;
    }

    @Override
    public void onEager(Envelope envelope, MemorySegment buffer, long offset) {
        inbox.onEager(envelope, buffer, offset);
    }

    @Override
    public void onOffer(Envelope envelope, int protocol, long key) {
        inbox.onOffer(envelope, protocol, key);
    }

    @Override
    @NotInlined
    public void onInline(long context, int tag, int label, long value, MemorySegment buffer, long offset, int length) {
        inbox.eagerBytes += length;
        engine.groups.listener(Contexts.groupOf(context)).onInline(tag, label, value, buffer, offset, length);
    }

    @Override
    public void onCredit(long bytes) {
        outbox.onCredit(bytes);
    }

    @Override
    public void onLeft(long group, String how) {
        if (group != Contexts.WORLD || channel.isForeign()) {
            engine.groups.onLeft(group, this, how);
        } else {
            depart(how);
        }
    }

    private void depart(String how) {
        if (departure == null) {
            departure = how;
            engine.groups.onDeparted(this);
        }
    }

    @Override
    public void onRevoke(long group, long fromCall, int lostRank, String reason) {
        if (lostRank < -1 || lostRank >= engine.peers.length) {
            throw new ProtocolViolation("the loss of rank " + lostRank + ", which does not exist");
        }
        engine.groups.listener(group).onRevoke(fromCall, lostRank, reason);
        if (lostRank >= 0) {
            engine.undelivered.onLostElsewhere(lostRank);
        }
    }

    @Override
    public void onRepair(long group, long number, String loss) {
        engine.groups.listener(group).onRepair(this, number, loss);
        // It will take no more of this world's messages, and the program is about to hear why.
        engine.undelivered.onLostElsewhere(rank);
    }

    @Override
    public void onDiagnosis(byte[] message) {
        engine.onDiagnosis.accept(rank, message);
    }

    @Override
    public void onExiting(String how) {
        announcedExit = how;
    }

    @Override
    public void onBye() {
        lastWords = departure != null ? departure : "left without a last message";
    }

    @Override
    public void onDismissed(String why, boolean evicts) {
        if (channel.isForeign()) {
            // It cannot announce its last message, so its end does not count as a death.
            depart(why);
        }
        lastWords = why;
        dismissedUs = evicts;
    }

    /**
     * Works out what the end of the channel means, and returns that in words. Shared memory cannot be cut, so there it ends
     * only by the peer's end or by this rank's silence. A socket can break with both ends running.
     */
    private String judgeEnd() {
        long pauseNanos = heartbeat.fatalPauseNanos(engine.progress.nowNanos());
        if (lastWords != null) {
            mayGoOn = dismissedUs;
            evictedUs |= dismissedUs && (pauseNanos > 0 || !channel.isBuffered());
            return lastWords;
        }
        if (announcedExit != null) {
            return announcedExit;
        }
        if (departure == null && !channel.isForeign() && pauseNanos > 0) {
            mayGoOn = true;
            evictedUs = true;
            return "died, or gave up on this rank, which was paused and sent no heartbeat for "
                    + Words.duration(pauseNanos);
        }
        mayGoOn = departure == null
                && channel.isBuffered()
                && !(heartbeat.isPeerFresh() && hasProcessEnded.getAsBoolean());
        return "died: its process ended or its connection broke";
    }

    private void onViolation(RuntimeException violation) {
        drop("dropped this rank for sending " + violation.getMessage(), "sent " + violation.getMessage(), null);
    }

    /** Sends a heartbeat if one is due, and drops a peer that has been silent for too long. */
    public void checkHeartbeat(long nowNanos, long elapsedNanos) {
        if (gone || rank == engine.rank || channel.isForeign()) {
            return;
        }
        if (heartbeat.heard) {
            sentBeforeHeard = sentWhenHeard;
            sentWhenHeard = outbox.messagesSent();
        }
        if (heartbeat.tick(nowNanos, elapsedNanos)) {
            channel.sendHeartbeat();
        }
        if (heartbeat.hasPeerTimedOut()) {
            String limit = Words.duration(heartbeat.ownTimeoutNanos);
            drop(
                    "gave up on this rank, which sent no heartbeat for " + limit,
                    "sent no heartbeat for " + limit + ": it is frozen, or the link to it is cut",
                    null);
        }
    }

    /** Closes the channel to a peer that may still be running, and tells it why. Only an abort has a reason of its own. */
    void drop(String toldToPeer, String how, @Nullable Reason abort) {
        if (gone) {
            return;
        }
        // Over shared memory it is sure to find out that it was given up.
        mayGoOn = departure == null && channel.isBuffered();
        if (channel.isBuffered() && !channel.isForeign() && outbox.messagesSent() > sentBeforeHeard) {
            engine.undelivered.addUnconfirmed(this);
        }
        endReason = abort;
        end(how, true, () -> channel.dismiss(toldToPeer, abort == null));
    }

    /** Closes the channel and fails what needed it. The flag is that of {@link #mayStillRun}. */
    public void close(String how, boolean running) {
        end(how, running, channel::close);
    }

    private void end(String how, boolean running, Runnable closeChannel) {
        gone = true;
        mayStillRun = running;
        died = departure == null;
        departure = how;
        channel.mute();
        outbox.failQueued();
        // Once the peer hears of the end it reuses its memory, so the close comes after the last touch of that.
        transfers.abandonAll(running, closeChannel);
        if (died) {
            engine.groups.onDeparted(this);
        }
    }

    /** Returns the error of an operation that needed it. */
    Failure lossOf(Operation operation) {
        return endReason != null ? endReason.of(operation) : operation.group.lost(operation, this);
    }
}
