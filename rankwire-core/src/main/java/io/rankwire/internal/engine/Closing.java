package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.type.Datatype;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A rank's orderly end. After its last message is announced, each link stays open until all that was sent on it has been
 * taken or declined and all matched receives are in. Then it carries a BYE, which the peer answers by closing it.
 */
public final class Closing extends Operation {
    /** An interrupt that is merely left over should not cost a delivery that needs only a moment. */
    private static final long UNINTERRUPTIBLE_NANOS = 1_000_000_000;

    private static final long REMINDER_NANOS = 30_000_000_000L;

    private final BitSet saidBye = new BitSet();

    private Closing(Engine engine) {
        super(engine.world(), true);
    }

    /**
     * Closes the world and waits for that, or for the timeout or an interrupt.
     *
     * @param how what peers are told, as the end of a sentence that starts with this rank's name
     * @return the error, if something that this rank sent was lost without the program's knowing
     */
    public static @Nullable Failure run(Engine engine, String how) {
        Closing closing = begin(engine, how);
        long timeoutNanos = engine.limits.timeoutNanos();
        long firstNanos = Math.min(timeoutNanos, UNINTERRUPTIBLE_NANOS);
        Failure cutShort = null;
        try {
            if (!Wait.uninterruptibly(closing, firstNanos) && !closing.awaitAndRemind(timeoutNanos - firstNanos)) {
                cutShort = new Failure.Timeout(
                        "it closed, and its messages were not received within " + Words.duration(timeoutNanos));
            }
        } catch (Failure interrupted) {
            cutShort = interrupted;
        }
        if (cutShort != null) {
            engine.abort(cutShort);
        }
        engine.lock();
        try {
            return engine.undelivered.drain(cutShort);
        } finally {
            engine.unlock();
        }
    }

    private boolean awaitAndRemind(long limitNanos) {
        if (Wait.timed(this, Math.min(limitNanos, REMINDER_NANOS))) {
            return true;
        }
        if (limitNanos <= REMINDER_NANOS) {
            return false;
        }
        engine.lock();
        try {
            List<Integer> awaited = Arrays.stream(engine.peers)
                    .filter(peer -> !peer.gone)
                    .map(peer -> peer.rank)
                    .toList();
            engine.warn(group.who() + " has closed, and is still waiting for " + Words.ranks(awaited)
                    + " to receive what it sent");
        } finally {
            engine.unlock();
        }
        return Wait.timed(this, limitNanos - REMINDER_NANOS);
    }

    static Closing begin(Engine engine, String how) {
        engine.enter();
        try {
            if (engine.closing == null) {
                Closing closing = new Closing(engine);
                engine.closing = closing;
                engine.stirred = true;
                if (engine.abortCause != null) {
                    closing.end(null);
                } else {
                    engine.groups.closeWorld(how);
                }
            }
            return engine.closing;
        } finally {
            engine.unlock();
        }
    }

    boolean advance() {
        if (hasEnded()) {
            return false;
        }
        boolean worked = false;
        boolean allGone = true;
        for (Peer peer : engine.peers) {
            if (!peer.gone && !saidBye.get(peer.rank) && peer.outbox.isEmpty() && peer.inbox.activeDownloads == 0) {
                saidBye.set(peer.rank);
                peer.outbox.control(Frame.BYE, 0, 0);
                worked = true;
            }
            // What is in a ring stays there for its reader, so a frozen peer need not hold this rank up.
            if (!peer.gone
                    && saidBye.get(peer.rank)
                    && peer.rank != engine.rank
                    && !peer.link.isBuffered()
                    && peer.outbox.isEmpty()) {
                peer.end("was left by this rank", true, null);
            }
            allGone &= peer.gone;
        }
        if (allGone && !engine.hasTasks()) {
            succeed();
            return true;
        }
        return worked;
    }

    void succeed() {
        engine.groups.warnOfNeverReceived();

        engine.stirred = true;
        end(null);
    }

    @Override
    void start() {
        throw new IllegalStateException("closing is begun, not posted");
    }

    @Override
    void withdraw(Failure cause) {
        throw new IllegalStateException("closing cannot be withdrawn");
    }

    @Override
    boolean addBlockers(BitSet worldRanks) {
        return false;
    }

    @Override
    Result status() {
        return new Result(group.rank(), 0, Datatype.UINT8, new long[] {0});
    }

    @Override
    public String describe() {
        return "close()";
    }
}
