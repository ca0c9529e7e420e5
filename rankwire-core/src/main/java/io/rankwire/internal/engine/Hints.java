package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.Words;
import java.util.Optional;

/** Guesses the mistake behind a wait that cannot end. */
final class Hints {
    private static final int MAX_MESSAGES_SEARCHED = 64;

    private Hints() {}

    /** Looks for a held message that would match the receive but for one of its source, its tag and its group. */
    static Optional<String> nearMiss(Receive receive) {
        if (receive.parent != null) {
            return Optional.empty();
        }
        Envelope nearest = null;
        for (Arrival arrival : receive.engine.unmatched.oldest(MAX_MESSAGES_SEARCHED)) {
            Envelope envelope = arrival.envelope;
            int differences = (otherSource(receive, envelope) ? 1 : 0)
                    + (otherTag(receive, envelope) ? 1 : 0)
                    + (envelope.context() != receive.context ? 1 : 0);
            if (differences == 1 && (nearest == null || (!receive.fits(nearest) && receive.fits(envelope)))) {
                nearest = envelope;
            }
        }
        return nearest == null ? Optional.empty() : Optional.of(explain(receive, nearest));
    }

    private static boolean otherSource(Receive receive, Envelope envelope) {
        return receive.peer != Receive.ANY && receive.peer != envelope.peer().rank;
    }

    private static boolean otherTag(Receive receive, Envelope envelope) {
        return receive.tag != Receive.ANY && receive.tag != envelope.tag();
    }

    private static String explain(Receive receive, Envelope envelope) {
        String held = receive.group.who() + " holds a message from rank " + envelope.peer().rank;
        String fit = receive.fits(envelope) ? " that fits" : " of " + envelope.tensor();
        if (otherSource(receive, envelope)) {
            return held + fit + ". Did you mean src=" + receive.group.rankOf(envelope.peer().rank) + "?";
        }
        if (otherTag(receive, envelope)) {
            return held + fit + ", with tag " + envelope.tag() + ". Did you mean tag=" + envelope.tag() + "?";
        }
        return held + fit + ", but it was sent in " + receive.engine.groups.label(envelope.context())
                + " and the receive is in " + receive.group.label() + ". Did you mean the other group?";
    }

    static Optional<String> outOfMemory(Engine engine) {
        return engine.unmatched
                .unbufferedOffer()
                .map(
                        envelope -> "rank " + envelope.peer().rank + "'s send of " + Words.bytes(envelope.bytes())
                                + " waits for its receive, because rank " + engine.rank
                                + " has no memory left to buffer it. Post the receive first, close tensors, or raise the memory limit.");
    }

    /** Explains the oldest offer that this rank cannot buffer. */
    static Optional<String> overBudget(Engine engine) {
        return engine.unmatched
                .smallestOffer()
                .map(
                        envelope -> "rank " + envelope.peer().rank + "'s send of "
                                + Words.bytes(envelope.bytes())
                                + " waits for its receive, because it does not fit rank " + engine.rank
                                + "'s budget for unmatched messages (" + Words.bytes(engine.unmatched.heldBytes)
                                + " of "
                                + Words.bytes(engine.limits.budgetBytes())
                                + " in use). Post the receive first, use isend or sendRecv, or raise RANKWIRE_UNMATCHED_BUDGET.");
    }
}
