package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.protocol.RendezvousReceive;
import java.lang.ref.WeakReference;
import java.util.Optional;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Buffers the payloads of unexpected offers, so that their sends end. It fetches one that fits the {@link Budget} once that
 * has waited about as long as copying it takes. So a receive that is merely a little late still gets its bytes in one copy.
 */
final class Prefetcher implements Task {
    private static final long SMALL_FOREIGN_BYTES = 16 << 10;
    private static final long MIN_DELAY_NANOS = 100_000;
    private static final long DELAY_BYTES_PER_NANO = 4;

    /** From a GPU, the way through the host costs many times the direct one, and a receiver may be a few kernels behind. */
    private static final long GPU_DELAY_NANOS = 100_000_000;

    private final MessageEngine engine;
    /** Smallest first: if that one does not fit the budget, none does. */
    private final TreeSet<Arrival> offers = new TreeSet<>((a, b) -> a.envelope.bytes() != b.envelope.bytes()
            ? Long.compare(a.envelope.bytes(), b.envelope.bytes())
            : Long.compare(a.order, b.order));

    private boolean scheduled;
    /** Until memory has been found for this one, no other is fetched. After that it must not keep a receive's tensor. */
    private WeakReference<@Nullable RendezvousReceive> last = new WeakReference<>(null);

    /** Each failure costs a collection, so after one there is no other attempt until that message has been received. */
    private @Nullable Arrival outOfMemory;

    Prefetcher(MessageEngine engine) {
        this.engine = engine;
    }

    void add(Arrival arrival) {
        Envelope envelope = arrival.envelope;
        boolean small = isSmall(envelope);
        long nowNanos = engine.progress.nowNanos();
        arrival.dueNanos = nowNanos + (small ? 0 : MIN_DELAY_NANOS + envelope.bytes() / DELAY_BYTES_PER_NANO);
        offers.add(arrival);
        if (small) {
            fetchDue(nowNanos);
        }
        scheduleIfUseful();
    }

    /** Such a message is offered only if it could not go at once, and gains little by waiting. */
    private boolean isSmall(Envelope envelope) {
        Channel channel = engine.peers[envelope.source()].channel;
        return envelope.bytes() <= (channel.isForeign() ? SMALL_FOREIGN_BYTES : channel.eagerLimit());
    }

    /** Learns that a message needs no fetching any more, and perhaps no room. */
    void forget(Arrival arrival) {
        outOfMemory = arrival.equals(outOfMemory) ? null : outOfMemory;
        if (!offers.isEmpty()) {
            offers.remove(arrival);
            scheduleIfUseful();
        }
    }

    private void scheduleIfUseful() {
        if (!scheduled && hasOfferThatFits()) {
            scheduled = true;
            engine.progress.schedule(this);
        }
    }

    /** Returns whether an offer will be fetched once it has waited long enough. */
    boolean hasOfferThatFits() {
        return outOfMemory == null && !offers.isEmpty() && fits(offers.first());
    }

    private boolean fits(Arrival arrival) {
        return Budget.cost(Contexts.WORLD, arrival.envelope.bytes()) <= engine.budget.freeBytes();
    }

    @Override
    public Step step() {
        boolean fetched = hasOfferThatFits() && fetchDue(engine.progress.nowNanos());
        scheduled = hasOfferThatFits();
        return !scheduled ? Step.DONE : fetched ? Step.WORKED : Step.STALLED;
    }

    private boolean fetchDue(long nowNanos) {
        boolean fetched = false;
        Arrival next = offers.isEmpty() ? null : offers.first();
        for (;
                !isAllocating() && outOfMemory == null && next != null && fits(next) && nowNanos - next.dueNanos >= 0;
                next = offers.higher(next)) {
            if (!staysOnGpu(next, nowNanos)) {
                offers.remove(next);
                fetch(next);
                fetched = true;
            }
        }
        return fetched;
    }

    /** A rank that waits for a send of its own may be in a cycle, which only buffering ends. */
    private boolean staysOnGpu(Arrival arrival, long nowNanos) {
        RendezvousReceive offer = arrival.offer();
        return offer != null
                && offer.isFromGpu()
                && !isSmall(arrival.envelope)
                && nowNanos - arrival.dueNanos < GPU_DELAY_NANOS
                && engine.progress.waits.sleeping().stream()
                        .noneMatch(wait -> wait.awaited().getFirst() instanceof Send);
    }

    /** A message for which there is no memory stays on offer, like one that is over the budget. */
    private void fetch(Arrival arrival) {
        RendezvousReceive offer = arrival.offer();
        if (offer == null || !offer.isOnOffer()) {
            return;
        }
        arrival.charge();
        offer.buffer(() -> {
            arrival.refund();
            outOfMemory = arrival;
        });
        last = new WeakReference<>(offer);
    }

    private boolean isAllocating() {
        RendezvousReceive offer = last.get();
        return offer != null && offer.isAllocating();
    }

    /** Returns an offer that fits the budget, but for which there was no memory. */
    Optional<Envelope> withoutMemory() {
        return Optional.ofNullable(outOfMemory).map(arrival -> arrival.envelope);
    }

    /** Returns the smallest offer, if none fits the budget. */
    Optional<Envelope> overBudget() {
        return offers.isEmpty() || fits(offers.first()) ? Optional.empty() : Optional.of(offers.first().envelope);
    }
}
