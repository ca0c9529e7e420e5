package io.rankwire.internal.engine;

/**
 * The fast path of a small call that waits. The caller reads the links that it needs itself, with no matching. As soon as
 * anything else wants the engine's attention, or the wait lasts, it leaves the call to an ordinary {@link Operation} and
 * {@link Wait}.
 *
 * <p>It is also little code, so the JIT compiler is done with it in a fraction of the time that the engine takes.
 */
abstract class DirectWait {
    /** Longer than a time slice, for which the awaited rank may have lost its core. */
    private static final long PATIENCE_NANOS = 5_000_000;

    enum Outlook {
        DONE,
        NOT_YET,
        /** The call needs the engine. */
        UNUSUAL
    }

    final Communicator group;
    final Engine engine;
    private long startNanos;
    private boolean yielded;

    DirectWait(Communicator group) {
        this.group = group;
        this.engine = group.engine;
    }

    /** Returns whether the call may go on without the engine. It is asked whenever the lock has been taken. */
    abstract boolean resume();

    /** Takes what has come. The lock has been held since {@link #resume}. */
    abstract Outlook look();

    /** Returns whether the call is waiting for a frame from a peer. */
    abstract boolean awaits(Peer peer);

    /** Returns whether the links need no advance, apart from the frames that the call may take itself. */
    boolean areOthersQuiet() {
        for (Peer peer : engine.peers) {
            if (awaits(peer) ? peer.outbox.wantsRoom() : !peer.isQuiet()) {
                return false;
            }
        }
        return true;
    }

    /** Returns whether the engine has no work of its own, whatever its links may bring. */
    final boolean isEngineIdle() {
        // A recording needs an operation to describe.
        return !engine.hasTasks() && engine.tracer == null && !engine.unmatched.hasOfferThatFits();
    }

    /** Returns whether the call is done. The caller holds the lock, and this releases it. */
    final boolean awaitAndUnlock() {
        Outlook outlook;
        try {
            int spins = engine.spin.polls;
            do {
                outlook = isEngineIdle() && resume() ? spin(spins) : Outlook.UNUSUAL;
                spins = 1;
            } while (outlook == Outlook.NOT_YET && giveWay());
        } finally {
            engine.unlock();
        }
        if (yielded) {
            engine.spin.moveIfCrowded();
        }
        return outlook == Outlook.DONE;
    }

    /** A call that can end does so even if other links have news, as they do when a member is already in the next round. */
    private Outlook spin(int looks) {
        for (int left = looks; ; Thread.onSpinWait()) {
            boolean quiet = areOthersQuiet();
            // Otherwise this thread has not stood in for the background thread.
            engine.callerPolls += quiet ? 1 : 0;
            Outlook outlook = look();
            if (outlook != Outlook.NOT_YET) {
                return outlook;
            }
            if (!quiet) {
                return Outlook.UNUSUAL;
            }
            if (--left <= 0 || engine.isWanted()) {
                return Outlook.NOT_YET;
            }
        }
    }

    /** Returns false if it is time to wait in the ordinary way. */
    private boolean giveWay() {
        Thread thread = Thread.currentThread();
        long nowNanos = engine.clock.getAsLong();
        startNanos = yielded ? startNanos : nowNanos;
        yielded = true;
        if (nowNanos - startNanos > PATIENCE_NANOS || thread.isVirtual() || thread.isInterrupted()) {
            return false;
        }
        engine.unlock();
        engine.spin.giveWay();
        engine.lock();
        return true;
    }
}
