package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.progress.Completion;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Guesses the mistake behind a wait that cannot end. */
public final class Hints {
    private static final int MAX_MESSAGES_SEARCHED = 64;

    private Hints() {}

    /** Explains why a receive that waits has no message, if one is near. */
    public static Optional<String> about(Completion awaited) {
        return awaited instanceof Receive receive && receive.isPosted ? nearMiss(receive) : Optional.empty();
    }

    /** Looks for a held message that would match the receive but for one of its source, its tag and its group. */
    static Optional<String> nearMiss(Receive receive) {
        if (receive.parent != null) {
            return Optional.empty();
        }
        Envelope nearest = null;
        for (Envelope envelope : receive.group().engine.unexpected.oldest(MAX_MESSAGES_SEARCHED)) {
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
        return receive.source != Receive.ANY && receive.source != envelope.source();
    }

    private static boolean otherTag(Receive receive, Envelope envelope) {
        return receive.tag != Receive.ANY && receive.tag != envelope.tag();
    }

    private static String explain(Receive receive, Envelope envelope) {
        Communicator group = receive.group();
        String held = group.who() + " holds a message from rank " + envelope.source()
                + (receive.fits(envelope) ? " that fits" : " of " + envelope.tensor());
        if (otherSource(receive, envelope)) {
            return held + ". Did you mean src=" + group.rankOf(envelope.source()) + "?";
        }
        if (otherTag(receive, envelope)) {
            return held + ", with tag " + envelope.tag() + ". Did you mean tag=" + envelope.tag() + "?";
        }
        return held + ", but it was sent in " + group.engine.groups.label(envelope.context())
                + " and the receive is in " + group.label() + ". Did you mean the other group?";
    }

    /** Explains the offers that this rank cannot buffer. */
    public static List<String> aboutOffers(MessageEngine engine) {
        Optional<String> overBudget = engine.prefetcher
                .overBudget()
                .map(
                        envelope -> waits(envelope) + "it does not fit rank " + engine.rank
                                + "'s budget for unmatched messages (" + Words.bytes(engine.budget.heldBytes()) + " of "
                                + Words.bytes(engine.budget.limitBytes())
                                + " in use). Post the receive first, use isend or sendRecv, or raise RANKWIRE_UNMATCHED_BUDGET.");
        Optional<String> withoutMemory = engine.prefetcher
                .withoutMemory()
                .map(
                        envelope -> waits(envelope) + "rank " + engine.rank
                                + " has no memory left to buffer it. Post the receive first, close tensors, or raise the memory limit.");
        return Stream.concat(overBudget.stream(), withoutMemory.stream()).toList();
    }

    private static String waits(Envelope envelope) {
        return "rank " + envelope.source() + "'s send of " + Words.bytes(envelope.bytes())
                + " waits for its receive, because ";
    }
}
