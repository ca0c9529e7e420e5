package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages that no receive has asked for yet, in the order of their arrival. */
public final class UnexpectedQueue {
    private static final int ANY_SOURCE_BIT = 1;
    private static final int ANY_TAG_BIT = 2;

    private final MessageEngine engine;
    private final MatchTable<Arrival> table = new MatchTable<>();
    private @Nullable Arrival oldest;
    private @Nullable Arrival newest;
    /** A bit for each kind of wildcard under which messages are also filed. Filing starts at the first such lookup. */
    private int wildcardPatterns;

    private long count;

    /** How many messages have ever been added. */
    long arrivals;

    UnexpectedQueue(MessageEngine engine) {
        this.engine = engine;
    }

    /** Returns how many of the messages are the program's, and not a collective's. */
    public long count() {
        return count;
    }

    void add(Arrival arrival) {
        Envelope envelope = arrival.envelope;
        if (engine.groups.refuses(envelope.context())) {
            discard(arrival);
            return;
        }
        link(arrival);
        if (arrival.offer() == null) {
            arrival.charge();
        } else if (!Contexts.isCollective(envelope.context())) {
            engine.prefetcher.add(arrival);
        }
        engine.posted.answerProbes(envelope);
    }

    private void link(Arrival arrival) {
        arrival.order = ++arrivals;
        arrival.older = newest;
        if (newest == null) {
            oldest = arrival;
        } else {
            newest.newer = arrival;
        }
        newest = arrival;
        count += Contexts.isCollective(arrival.envelope.context()) ? 0 : 1;
        file(arrival, 0);
        for (int pattern = 1; wildcardPatterns >> pattern != 0; pattern++) {
            if ((wildcardPatterns >> pattern & 1) != 0) {
                file(arrival, pattern);
            }
        }
    }

    private void file(Arrival arrival, int pattern) {
        Envelope envelope = arrival.envelope;
        int source = (pattern & ANY_SOURCE_BIT) != 0 ? Receive.ANY : envelope.source();
        int tag = (pattern & ANY_TAG_BIT) != 0 ? Receive.ANY : envelope.tag();
        MatchTable.Entry<Arrival> entry = table.add(envelope.context(), source, tag, arrival);
        entry.sibling = arrival.entry;
        arrival.entry = entry;
    }

    /** Returns the oldest message that a receive with these arguments would match. */
    @Nullable
    Arrival find(long context, int source, int tag) {
        if (oldest == null) {
            return null;
        }
        int pattern = (source == Receive.ANY ? ANY_SOURCE_BIT : 0) | (tag == Receive.ANY ? ANY_TAG_BIT : 0);
        if (pattern != 0 && (wildcardPatterns >> pattern & 1) == 0) {
            fileAll(pattern);
        }
        return table.oldest(context, source, tag);
    }

    private void fileAll(int pattern) {
        wildcardPatterns |= 1 << pattern;
        for (Arrival arrival = oldest; arrival != null; arrival = arrival.newer) {
            file(arrival, pattern);
        }
    }

    void remove(Arrival arrival) {
        for (MatchTable.Entry<Arrival> entry = arrival.entry; entry != null; entry = entry.sibling) {
            table.remove(entry);
        }
        arrival.entry = null;
        unlink(arrival);
        arrival.refund();
        engine.prefetcher.forget(arrival);
    }

    private void unlink(Arrival arrival) {
        if (arrival.older == null) {
            oldest = arrival.newer;
        } else {
            arrival.older.newer = arrival.newer;
        }
        if (arrival.newer == null) {
            newest = arrival.older;
        } else {
            arrival.newer.older = arrival.older;
        }
        arrival.older = null;
        arrival.newer = null;
        count -= Contexts.isCollective(arrival.envelope.context()) ? 0 : 1;
        wildcardPatterns = oldest == null ? 0 : wildcardPatterns;
    }

    /** Returns the program's oldest messages, up to a limit. */
    public List<Envelope> oldest(int limit) {
        List<Envelope> found = new ArrayList<>();
        for (Arrival arrival = oldest; arrival != null && found.size() < limit; arrival = arrival.newer) {
            if (!Contexts.isCollective(arrival.envelope.context())) {
                found.add(arrival.envelope);
            }
        }
        return found;
    }

    /** Drops the messages of a context. Those of others cost time only once each, when they are filed for wildcards. */
    void discard(long context) {
        for (Arrival arrival; (arrival = find(context, Receive.ANY, Receive.ANY)) != null; ) {
            remove(arrival);
            discard(arrival);
        }
    }

    void discardAll() {
        for (Arrival arrival = oldest; arrival != null; arrival = oldest) {
            remove(arrival);
            discard(arrival);
        }
    }

    private void discard(Arrival arrival) {
        engine.groups.noteNeverReceived(arrival.envelope);
        arrival.discard();
    }
}
