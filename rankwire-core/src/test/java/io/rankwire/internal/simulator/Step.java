package io.rankwire.internal.simulator;

import io.rankwire.internal.p2p.Receive;

/**
 * One line of a simulated program.
 *
 * @param group an index into {@link Script#groups}
 * @param peer a world rank, or {@link Receive#ANY}
 * @param nanos how long a sleep or a timed wait lasts, or after how long a blocking call is interrupted; 0 for never
 */
record Step(Kind kind, int group, int peer, int tag, Layout layout, boolean blocking, long nanos) {
    enum Kind {
        SEND,
        RECEIVE,
        /** A receive into the tensor of the thread's last send. */
        RECEIVE_OVER_SEND,
        RECEIVE_NEW,
        PROBE,
        TRY_PROBE,
        BARRIER,
        ALL_REDUCE,
        AWAIT,
        AWAIT_ANY,
        AWAIT_TIMED,
        CANCEL,
        SLEEP,
        /** Closes the arenas of the tensors that the thread's requests wrap. */
        CLOSE_ARENAS,
        CLOSE_GROUP,
        CLOSE,
        ABORT
    }

    static Step of(Kind kind, int group, long nanos) {
        return new Step(kind, group, 0, 0, null, false, nanos);
    }

    boolean isProbe() {
        return kind == Kind.PROBE || kind == Kind.TRY_PROBE;
    }

    boolean isCollective() {
        return kind == Kind.BARRIER || kind == Kind.ALL_REDUCE;
    }

    @Override
    public String toString() {
        String address = " peer " + (peer == Receive.ANY ? "any" : peer) + " tag " + (tag == Receive.ANY ? "any" : tag);
        return (blocking ? "blocking " : "") + kind + " group " + group + (layout == null ? "" : address + " " + layout)
                + (nanos == 0 ? "" : " for " + nanos + " ns");
    }
}
