package io.rankwire.internal.engine;

import static io.rankwire.internal.engine.Receive.ANY;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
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
    private int count;

    /** How many of those that are filed have a wildcard. */
    private int wildcards;

    void add(Receive receive) {
        receive.order = ++posts;
        mark(receive, true);
        if (receive.isProbe()) {
            file(receive);
        } else {
            queued.addLast(receive);
        }
    }

    private void mark(Receive receive, boolean posted) {
        receive.isPosted = posted;
        count += posted ? 1 : -1;
        receive.group.postedReceives += posted ? 1 : -1;
    }

    private void file(Receive receive) {
        receive.entry = tableOf(receive).add(receive.context, receive.peer, receive.tag, receive);
        wildcards += receive.hasWildcard() ? 1 : 0;
    }

    private void fileAll() {
        while (!queued.isEmpty()) {
            file(queued.removeFirst());
        }
    }

    /** Returns false if the receive is not waiting for a message. */
    boolean remove(Receive receive) {
        if (!receive.isPosted) {
            return false;
        }
        if (receive.equals(queued.peekFirst())) {
            queued.removeFirst();
        } else {
            if (receive.entry == null) {
                fileAll();
            }
            tableOf(receive).remove(Objects.requireNonNull(receive.entry));
            receive.entry = null;
            wildcards -= receive.hasWildcard() ? 1 : 0;
        }
        mark(receive, false);
        return true;
    }

    private MatchTable<Receive> tableOf(Receive receive) {
        return receive.isProbe() ? probes : receives;
    }

    /** Removes and returns the earliest receive that a message matches. */
    @Nullable
    Receive take(long context, int source, int tag) {
        Receive filed = receives.isEmpty() ? null : take(receives, context, source, tag);
        if (filed != null) {
            return filed;
        }
        for (Receive next = queued.pollFirst(); next != null; next = queued.pollFirst()) {
            if (next.asksFor(context, source, tag)) {
                mark(next, false);
                return next;
            }
            file(next);
        }
        return null;
    }

    /** Without the lock, it gives a hint. */
    boolean isEmpty() {
        return count == 0;
    }

    /** Ends the probes that a message which stays unmatched answers. */
    void answerProbes(Envelope envelope) {
        while (!probes.isEmpty()) {
            Receive probe = take(probes, envelope.context(), envelope.peer().rank, envelope.tag());
            if (probe == null) {
                return;
            }
            probe.answerProbe(envelope);
        }
    }

    private @Nullable Receive take(MatchTable<Receive> table, long context, int source, int tag) {
        Receive earliest = table.oldest(context, source, tag);
        if (wildcards > 0) {
            earliest = earlier(earliest, table.oldest(context, ANY, tag));
            earliest = earlier(earliest, table.oldest(context, source, ANY));
            earliest = earlier(earliest, table.oldest(context, ANY, ANY));
        }
        if (earliest != null) {
            remove(earliest);
        }
        return earliest;
    }

    private static @Nullable Receive earlier(@Nullable Receive a, @Nullable Receive b) {
        return a == null || (b != null && b.order < a.order) ? b : a;
    }

    /** Returns the waiting receives and probes that pass a test, in the order posted. */
    List<Receive> select(Predicate<Receive> test) {
        List<Receive> found = new ArrayList<>(queued);
        receives.forEach(found::add);
        probes.forEach(found::add);
        found.removeIf(test.negate());
        found.sort(Comparator.comparingLong(receive -> receive.order));
        return found;
    }

    List<Receive> of(Communicator group) {
        return group.postedReceives == 0 ? List.of() : select(receive -> receive.group.equals(group));
    }

    void failAll(Predicate<Receive> test, Reason failure) {
        for (Receive receive : select(test)) {
            if (remove(receive)) {
                receive.fail(failure.of(receive));
            }
        }
    }
}
