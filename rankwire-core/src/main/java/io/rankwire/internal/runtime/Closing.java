package io.rankwire.internal.runtime;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.MessageEngine;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.Wait;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rank's orderly end. After its last message is announced, each channel stays open until all that was sent on it has been
 * taken or refused and all matched receives are in. Then the rank says goodbye, which the peer answers by closing it.
 */
public final class Closing extends Completion {
    /** An interrupt that is merely left over should not cost a delivery that needs only a moment. */
    private static final long UNINTERRUPTIBLE_NANOS = 1_000_000_000;

    private static final long REMINDER_NANOS = 30_000_000_000L;

    private final MessageEngine engine;
    private final List<Peer> peers;
    private final BitSet saidBye = new BitSet();

    Closing(MessageEngine engine) {
        super(engine.progress);
        this.engine = engine;
        this.peers = engine.peers();
    }

    void begin(String how) {
        progress.requestPoll();
        if (progress.abortCause() != null) {
            complete(null);
        } else {
            engine.groups.closeWorld(how);
        }
    }

    /**
     * Waits for the end, or for the timeout or an interrupt. Call it with no lock held.
     *
     * @return the failure, if something that this rank sent was lost without the program's knowing
     */
    @Nullable
    Failure await() {
        Failure cutShort = awaitEnd();
        if (cutShort != null) {
            progress.abort(cutShort);
        }
        progress.drain();
        return progress.call(() -> engine.undelivered.drain(cutShort));
    }

    private @Nullable Failure awaitEnd() {
        long firstNanos = Math.min(progress.timeoutNanos, UNINTERRUPTIBLE_NANOS);
        try {
            return Wait.uninterruptibly(this, firstNanos) || awaitAndRemind(progress.timeoutNanos - firstNanos)
                    ? null
                    : new Failure.Timeout("it closed, and its messages were not received within "
                            + Words.duration(progress.timeoutNanos));
        } catch (Failure interrupted) {
            return interrupted;
        }
    }

    private boolean awaitAndRemind(long limitNanos) {
        if (Wait.timed(this, Math.min(limitNanos, REMINDER_NANOS))) {
            return true;
        }
        if (limitNanos <= REMINDER_NANOS) {
            return false;
        }
        progress.run(() -> progress.warn(progress.who() + " has closed, and is still waiting for "
                + Words.ranks(peers.stream()
                        .filter(peer -> !peer.isGone())
                        .map(peer -> peer.rank)
                        .toList())
                + " to receive what it sent"));
        return Wait.timed(this, limitNanos - REMINDER_NANOS);
    }

    boolean advance() {
        if (hasEnded()) {
            return false;
        }
        boolean worked = false;
        boolean allGone = true;
        for (Peer peer : peers) {
            worked |= !peer.isGone() && advance(peer);
            allGone &= peer.isGone();
        }
        if (allGone && !progress.hasLocalWork()) {
            end();
            return true;
        }
        return worked;
    }

    private boolean advance(Peer peer) {
        boolean says = !saidBye.get(peer.rank) && peer.outbox.isEmpty() && peer.transfers.isSettled();
        if (says) {
            saidBye.set(peer.rank);
            peer.channel.sayBye();
        }
        // What is in a ring stays there for its reader, so a frozen peer need not hold this rank up.
        if (saidBye.get(peer.rank) && peer.rank != engine.rank && !peer.channel.isBuffered() && peer.outbox.isEmpty()) {
            peer.close("was left by this rank", true);
        }
        return says;
    }

    void end() {
        engine.groups.warnOfNeverReceived();
        progress.requestPoll();
        complete(null);
    }

    @Override
    public boolean isBlocking() {
        return true;
    }

    @Override
    public boolean addBlockers(BitSet worldRanks) {
        return false;
    }

    @Override
    public String describe() {
        return "close()";
    }
}
