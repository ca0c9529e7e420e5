package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Envelope;
import java.util.ArrayDeque;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The receives and probes that no message has matched yet.
 *
 * <p>Messages mostly come in the order of their receives. So a receive waits in a queue, and is filed by its key only when
 * a message passes it by. All that are filed are older than all that are queued.
 */
final class PostedReceives {
    private final ArrayDeque<Receive> queued = new ArrayDeque<>();
    private final MatchTable<Receive> receives = new MatchTable<>();
    private final MatchTable<Receive> probes = new MatchTable<>();
    private long posts;
    /** How many of those that are filed have a wildcard. */
    private int wildcards;

    void add(Receive receive) {
        receive.order = ++posts;
        receive.isPosted = true;
        receive.group().posted.add(receive);
        if (receive instanceof Probe) {
            file(receive);
        } else {
            queued.addLast(receive);
        }
    }

    private static Receive taken(Receive receive) {
        receive.isPosted = false;
        receive.group().posted.remove(receive);
        return receive;
    }

    private void file(Receive receive) {
        receive.entry = tableOf(receive).add(receive.context, receive.source, receive.tag, receive);
        wildcards += receive.hasWildcard() ? 1 : 0;
    }

    /** Returns false if the receive is not waiting for a message. */
    boolean remove(Receive receive) {
        if (!receive.isPosted) {
            return false;
        }
        while (receive.entry == null) {
            file(queued.removeFirst());
        }
        tableOf(receive).remove(receive.entry);
        receive.entry = null;
        wildcards -= receive.hasWildcard() ? 1 : 0;
        taken(receive);
        return true;
    }

    private MatchTable<Receive> tableOf(Receive receive) {
        return receive instanceof Probe ? probes : receives;
    }

    /** Removes and returns the earliest receive that a message matches. */
    @Nullable
    Receive take(Envelope envelope) {
        Receive filed = receives.isEmpty() ? null : take(receives, envelope);
        if (filed != null) {
            return filed;
        }
        for (Receive next = queued.pollFirst(); next != null; next = queued.pollFirst()) {
            if (next.asksFor(envelope)) {
                return taken(next);
            }
            file(next);
        }
        return null;
    }

    /** Ends the probes that a message which stays unexpected answers. */
    void answerProbes(Envelope envelope) {
        while (!probes.isEmpty() && take(probes, envelope) instanceof Probe probe) {
            probe.answer(envelope);
        }
    }

    private @Nullable Receive take(MatchTable<Receive> table, Envelope envelope) {
        long context = envelope.context();
        Receive earliest = table.oldest(context, envelope.source(), envelope.tag());
        if (wildcards > 0) {
            earliest = earlier(earliest, table.oldest(context, Receive.ANY, envelope.tag()));
            earliest = earlier(earliest, table.oldest(context, envelope.source(), Receive.ANY));
            earliest = earlier(earliest, table.oldest(context, Receive.ANY, Receive.ANY));
        }
        if (earliest != null) {
            remove(earliest);
        }
        return earliest;
    }

    private static @Nullable Receive earlier(@Nullable Receive a, @Nullable Receive b) {
        return a == null || (b != null && b.order < a.order) ? b : a;
    }

    /** Fails those of a group that pass a test, in the order posted. */
    void failAll(Communicator group, Predicate<Receive> test, Reason reason) {
        for (Receive receive : group.posted.toList()) {
            if (test.test(receive) && remove(receive)) {
                receive.fail(reason.of(receive), false);
            }
        }
    }
}
