package io.rankwire.internal.engine;

import static io.rankwire.internal.engine.Receive.ANY;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The receives and probes that no message has matched yet. */
final class PostedReceives {
    private final MatchTable<Receive> receives = new MatchTable<>();
    private final MatchTable<Receive> probes = new MatchTable<>();
    private long posts;
    private int wildcards;

    void add(Receive receive) {
        receive.order = ++posts;
        receive.entry = tableOf(receive).add(receive.context, receive.peer, receive.tag, receive);
        wildcards += receive.hasWildcard() ? 1 : 0;
    }

    /** Returns false if the receive is not waiting for a message. */
    boolean remove(Receive receive) {
        MatchTable.Entry<Receive> entry = receive.entry;
        if (entry == null) {
            return false;
        }
        receive.entry = null;
        tableOf(receive).remove(entry);
        wildcards -= receive.hasWildcard() ? 1 : 0;
        return true;
    }

    private MatchTable<Receive> tableOf(Receive receive) {
        return receive.isProbe() ? probes : receives;
    }

    /** Removes and returns the earliest receive that a message matches. */
    @Nullable
    Receive take(long context, int source, int tag) {
        return take(receives, context, source, tag);
    }

    boolean isEmpty() {
        return receives.isEmpty();
    }

    /** Returns false only if no receive or probe would match such a message. */
    boolean wants(long context, int source, int tag) {
        return wildcards > 0 || !probes.isEmpty() || receives.oldest(context, source, tag) != null;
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
        List<Receive> found = new ArrayList<>();
        receives.forEach(found::add);
        probes.forEach(found::add);
        found.removeIf(test.negate());
        found.sort(Comparator.comparingLong(receive -> receive.order));
        return found;
    }

    void failAll(Predicate<Receive> test, Failure failure) {
        for (Receive receive : select(test)) {
            if (remove(receive)) {
                receive.fail(failure.of(receive));
            }
        }
    }
}
