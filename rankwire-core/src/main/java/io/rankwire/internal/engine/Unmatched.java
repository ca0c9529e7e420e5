package io.rankwire.internal.engine;

import static io.rankwire.internal.engine.Receive.ANY;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The messages that no receive has asked for yet, and the budget for their payloads.
 *
 * <p>An eager payload is buffered as it comes; when the budget is nearly full, the senders' credit is recalled, so they fall back
 * to offers. An offered payload is fetched once it has waited about as long as copying it takes, and only if it fits. So a
 * receive that is merely a little late still gets its bytes in one copy.
 */
final class Unmatched {
    private static final long MIN_COST_BYTES = 256;
    private static final long SMALL_FOREIGN_BYTES = 16 << 10;
    private static final long MIN_DELAY_NANOS = 100_000;
    private static final long DELAY_BYTES_PER_NANO = 4;

    private static final int ANY_SOURCE_BIT = 1;
    private static final int ANY_TAG_BIT = 2;

    private final Engine engine;
    private final MatchTable<Arrival> table = new MatchTable<>();

    /** Smallest first: if that one does not fit the budget, none does. */
    private final TreeSet<Arrival> offers = new TreeSet<>(
            Comparator.<Arrival>comparingLong(a -> a.envelope.bytes()).thenComparingLong(a -> a.order));

    private @Nullable Arrival oldest;
    private @Nullable Arrival newest;

    /** A bit for each kind of wildcard under which messages are also filed. Filing starts at the first such lookup. */
    private int wildcardPatterns;

    private boolean creditRecalled;
    /** How many payloads are on the Java heap for lack of other memory. While any is, senders get no credit. */
    private int spilled;

    private @Nullable Arrival unbuffered;

    long arrivals;
    long heldBytes;

    /** How many of the messages are the program's, not a collective's. */
    long count;

    Unmatched(Engine engine) {
        this.engine = engine;
    }

    /** Returns what a message takes of the budget and of its sender's credit. Collectives need neither. */
    static long cost(long context, long bytes) {
        return Context.isCollective(context) ? 0 : Math.max(MIN_COST_BYTES, bytes);
    }

    /** Holds a message whose payload came with it. */
    void hold(Envelope envelope, MemorySegment buffer, long offset) {
        long bytes = envelope.bytes();
        Arrival arrival = new Arrival(envelope);
        Block payload = bytes <= MIN_COST_BYTES
                ? Block.wrap(MemorySegment.ofArray(new byte[(int) bytes]))
                : Allocator.allocateAnywhere((int) bytes);
        Bytes.copy(buffer, offset, payload.memory(), 0, bytes);
        arrival.payload = payload;
        hold(arrival);
    }

    void hold(Arrival arrival) {
        Envelope envelope = arrival.envelope;
        if (engine.groups.refuses(envelope.context())) {
            discard(arrival);
            return;
        }
        link(arrival);
        if (arrival.payload != null) {
            charge(arrival);
        } else if (!Context.isCollective(envelope.context())) {
            // A small message is offered only for lack of credit or by a foreign peer, and gains nothing by waiting.
            boolean small = envelope.peer().outbox.fitsFrame(envelope.bytes())
                    || (envelope.isUntyped() && envelope.bytes() <= SMALL_FOREIGN_BYTES);
            long nowNanos = engine.clock.getAsLong();
            arrival.ripeNanos = nowNanos + (small ? 0 : MIN_DELAY_NANOS + envelope.bytes() / DELAY_BYTES_PER_NANO);
            offers.add(arrival);
            engine.stirred = true;
            if (small) {
                pullRipe(nowNanos);
            }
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
        count += Context.isCollective(arrival.envelope.context()) ? 0 : 1;
        file(arrival, 0);
        for (int pattern = 1; wildcardPatterns >> pattern != 0; pattern++) {
            if ((wildcardPatterns >> pattern & 1) != 0) {
                file(arrival, pattern);
            }
        }
    }

    private void file(Arrival arrival, int pattern) {
        Envelope envelope = arrival.envelope;
        int source = (pattern & ANY_SOURCE_BIT) != 0 ? ANY : envelope.peer().rank;
        int tag = (pattern & ANY_TAG_BIT) != 0 ? ANY : envelope.tag();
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
        int pattern = (source == ANY ? ANY_SOURCE_BIT : 0) | (tag == ANY ? ANY_TAG_BIT : 0);
        if (pattern != 0 && (wildcardPatterns >> pattern & 1) == 0) {
            wildcardPatterns |= 1 << pattern;
            for (Arrival arrival = oldest; arrival != null; arrival = arrival.newer) {
                file(arrival, pattern);
            }
        }
        return table.oldest(context, source, tag);
    }

    void remove(Arrival arrival) {
        for (MatchTable.Entry<Arrival> entry = arrival.entry; entry != null; entry = entry.sibling) {
            table.remove(entry);
        }
        arrival.entry = null;
        unlink(arrival);
        if (arrival.download != null) {
            offers.remove(arrival);
        }
        heldBytes -= arrival.chargedBytes;
        spilled -= arrival.spilled ? 1 : 0;
        unbuffered = arrival.equals(unbuffered) ? null : unbuffered;
        if (!offers.isEmpty()) {
            engine.stirred = true;
        }
        if (creditRecalled && spilled == 0 && freeBytes() >= 2 * allCreditBytes()) {
            creditRecalled = false;
            grantAll(engine.terms.creditBytes());
        }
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
        count -= Context.isCollective(arrival.envelope.context()) ? 0 : 1;
        wildcardPatterns = oldest == null ? 0 : wildcardPatterns;
    }

    private void charge(Arrival arrival) {
        arrival.chargedBytes = cost(arrival.envelope.context(), arrival.envelope.bytes());
        heldBytes += arrival.chargedBytes;
        Block payload = arrival.payload;
        arrival.spilled = payload != null
                && !payload.memory().isNative()
                && payload.memory().byteSize() > MIN_COST_BYTES;
        spilled += arrival.spilled ? 1 : 0;
        if (!creditRecalled && (spilled > 0 || freeBytes() < allCreditBytes())) {
            creditRecalled = true;
            grantAll(-engine.terms.creditBytes());
        }
    }

    private void grantAll(long bytes) {
        for (Peer peer : engine.peers) {
            peer.outbox.control(Frame.CREDIT, 0, bytes);
            peer.inbox.repay();
        }
    }

    boolean allowsCredit() {
        return !creditRecalled;
    }

    private long freeBytes() {
        return engine.limits.budgetBytes() - heldBytes;
    }

    private long allCreditBytes() {
        return engine.terms.creditBytes() * engine.peers.length;
    }

    /** Returns whether an offer will be fetched once it has waited long enough. */
    boolean hasOfferThatFits() {
        return !offers.isEmpty()
                && Math.max(MIN_COST_BYTES, offers.first().envelope.bytes()) <= freeBytes();
    }

    void pullRipe(long nowNanos) {
        while (hasOfferThatFits() && nowNanos - offers.first().ripeNanos >= 0) {
            Arrival arrival = offers.removeFirst();
            if (arrival.download != null) {
                Block payload = makeRoomFor(arrival);
                if (payload == null) {
                    // The message stays on offer, like one that is over the budget.
                    continue;
                }
                charge(arrival);
                arrival.download.buffer(payload);
            }
        }
    }

    /** Each failure costs a collection, so after one there is no other attempt until that message has been received. */
    private @Nullable Block makeRoomFor(Arrival arrival) {
        try {
            return unbuffered == null ? Allocator.allocate(arrival.envelope.bytes()) : null;
        } catch (OutOfMemoryError e) {
            unbuffered = arrival;
            return null;
        }
    }

    /** Returns an offer that fits the budget, but for which there was no memory. */
    Optional<Envelope> unbufferedOffer() {
        return Optional.ofNullable(unbuffered).map(arrival -> arrival.envelope);
    }

    /** Buffers an offer even beyond the budget. */
    void pullNow(Arrival arrival) {
        long bytes = arrival.envelope.bytes();
        Block payload =
                bytes < Integer.MAX_VALUE / 2 ? Allocator.allocateAnywhere((int) bytes) : Allocator.allocate(bytes);
        offers.remove(arrival);
        charge(arrival);
        Objects.requireNonNull(arrival.download).buffer(payload);
    }

    Optional<Envelope> smallestOffer() {
        return offers.isEmpty() ? Optional.empty() : Optional.of(offers.first().envelope);
    }

    /** Returns the program's oldest messages, up to a limit. */
    List<Arrival> oldest(int limit) {
        return select(envelope -> !Context.isCollective(envelope.context()), limit);
    }

    private List<Arrival> select(Predicate<Envelope> test, int limit) {
        List<Arrival> found = new ArrayList<>();
        for (Arrival arrival = oldest; arrival != null && found.size() < limit; arrival = arrival.newer) {
            if (test.test(arrival.envelope)) {
                found.add(arrival);
            }
        }
        return found;
    }

    void discardAll(Predicate<Envelope> test) {
        for (Arrival arrival : select(test, Integer.MAX_VALUE)) {
            remove(arrival);
            discard(arrival);
        }
    }

    private void discard(Arrival arrival) {
        engine.groups.noteNeverReceived(arrival.envelope);
        if (arrival.download != null) {
            arrival.download.decline();
        } else {
            arrival.freePayload();
        }
    }
}
