package io.rankwire.internal.p2p;

import io.rankwire.internal.progress.ProgressEngine;

/** The silences on one link: the peer's, for which this rank gives it up, and this rank's own, for which the peer may. */
public final class Heartbeat {
    private static final int BEATS_PER_TIMEOUT = 8;

    /** A longer gap between ticks means that this process was paused, which says nothing about the peer. */
    private static final long MAX_SILENCE_PER_TICK_NANOS = 4 * ProgressEngine.TICK_NANOS;

    /** A peer that is heard this long after a pause has put up with it. Earlier frames may be older than the pause's end. */
    private static final long PARDON_NANOS = 1_000_000_000;

    /** How often the peer wants to hear from this rank. */
    public final long intervalNanos;

    final long ownTimeoutNanos;

    /** Whether anything has arrived since the last tick. */
    boolean heard;

    private final long ownLimitNanos;
    private final long peersLimitNanos;
    private long sentAtNanos;
    private long silenceNanos;
    private long pauseNanos;
    private long sincePauseNanos;

    Heartbeat(long ownTimeoutNanos, long peersTimeoutNanos, long nowNanos) {
        this.intervalNanos = peersTimeoutNanos / BEATS_PER_TIMEOUT;
        this.ownTimeoutNanos = ownTimeoutNanos;
        this.ownLimitNanos = limit(ownTimeoutNanos);
        // A heartbeat takes a moment to arrive.
        this.peersLimitNanos = limit(peersTimeoutNanos) / 10 * 9;
        this.sentAtNanos = nowNanos;
    }

    /** A silence began up to a tick before it was noticed, and the next check is a tick away. */
    private static long limit(long timeoutNanos) {
        return Math.max(timeoutNanos / 2, timeoutNanos - 2 * ProgressEngine.TICK_NANOS);
    }

    /** Returns whether a heartbeat is due, and takes it for sent. */
    boolean tick(long nowNanos, long elapsedNanos) {
        long runNanos = Math.min(elapsedNanos, MAX_SILENCE_PER_TICK_NANOS);
        silenceNanos = heard ? 0 : silenceNanos + runNanos;
        sincePauseNanos += runNanos;
        if (heard && sincePauseNanos > PARDON_NANOS) {
            pauseNanos = 0;
        }
        heard = false;
        long gapNanos = nowNanos - sentAtNanos;
        if (gapNanos < intervalNanos) {
            return false;
        }
        if (gapNanos >= peersLimitNanos) {
            pauseNanos = gapNanos;
            sincePauseNanos = 0;
        }
        sentAtNanos = nowNanos;
        return true;
    }

    boolean hasPeerTimedOut() {
        return silenceNanos >= ownLimitNanos;
    }

    /** Returns whether the link has been working until now. */
    boolean isPeerFresh() {
        return silenceNanos < ownLimitNanos / 2;
    }

    /** Returns the length of a silence of this rank's for which the peer may have given it up, or 0. */
    long fatalPauseNanos(long nowNanos) {
        return nowNanos - sentAtNanos >= peersLimitNanos ? nowNanos - sentAtNanos : pauseNanos;
    }
}
