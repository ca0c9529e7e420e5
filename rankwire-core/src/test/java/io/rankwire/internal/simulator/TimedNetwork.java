package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.channel.Frame;
import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;

/**
 * Joins engines by links that take time, and finds how long a call takes from the first rank's start to the last one's end. A
 * port sends one thing at a time and receives one at a time. Bulk bytes are counted, and not copied.
 */
final class TimedNetwork {
    private static final int PAYLOAD_LIMIT = 16 << 10;
    private static final int BULK_LIMIT = 256 << 10;

    /** What takes time. */
    enum Unit {
        /** Each rank is a port, and each message takes one step. */
        STEPS,
        /** Each host is a port, and each byte that passes between two hosts takes one unit. */
        BYTES
    }

    private record Packet(long head, long context, long value, MemorySegment payload, int bulkBytes) {}

    private record Event(long time, long serial, Runnable action) {}

    final Driver[] engines;
    private final int ranksPerHost;
    private final Link[][] links;
    private final PriorityQueue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::serial));

    /** The ranks that have news. */
    private final BitSet due = new BitSet();

    private final long[] sendsUntil;
    private final long[] receivesUntil;
    private Unit unit = Unit.STEPS;
    private long now;
    private long serials;

    TimedNetwork(int ranks, int ranksPerHost) {
        this.ranksPerHost = ranksPerHost;
        this.sendsUntil = new long[ranks];
        this.receivesUntil = new long[ranks];
        this.links = new Link[ranks][ranks];
        this.engines = new Driver[ranks];
        int[] hosts = IntStream.range(0, ranks).map(rank -> rank / ranksPerHost).toArray();
        for (int rank = 0; rank < ranks; rank++) {
            int self = rank;
            Arrays.setAll(links[rank], peer -> new Link(self, peer));
            engines[rank] =
                    new Driver(rank, Driver.NO_BUDGET, () -> 0, links[rank], hosts, () -> false, Assertions::fail);
        }
    }

    /**
     * Runs a collective, and returns its time.
     *
     * @param grain what arrives within this time is handed over together, which can only make the result longer
     */
    long time(Unit measured, long grain, IntFunction<Collective> collective) {
        unit = measured;
        long start = now;
        List<Collective> calls = IntStream.range(0, engines.length)
                .mapToObj(rank -> collective.apply(rank).begin())
                .toList();
        due.set(0, engines.length);
        while (!due.isEmpty()) {
            due.stream().forEach(this::advance);
            due.clear();
            long until = now;
            while (!events.isEmpty() && (due.isEmpty() || events.peek().time <= until)) {
                Event event = events.remove();
                until = due.isEmpty() && event.time > now ? event.time + grain : until;
                now = event.time;
                event.action.run();
            }
        }
        assertThat(calls).allMatch(call -> call.hasEnded() && call.await() != null);
        return now - start;
    }

    private void at(long time, Runnable action) {
        events.add(new Event(time, serials++, action));
    }

    private void advance(int rank) {
        // Another thread allocates large blocks.
        while (engines[rank].advance() || engines[rank].hasLocalWork()) {
            Thread.onSpinWait();
        }
    }

    private final class Link implements Endpoint {
        final int rank;
        final int peer;
        final Queue<Packet> arrived = new ArrayDeque<>(0);
        private long lastStart;
        private long lastArrival;

        Link(int rank, int peer) {
            this.rank = rank;
            this.peer = peer;
        }

        private void post(Packet packet, boolean isMessage, int bytes) {
            int from = unit == Unit.STEPS ? rank : rank / ranksPerHost;
            int to = unit == Unit.STEPS ? peer : peer / ranksPerHost;
            long cost = from == to ? 0 : unit == Unit.BYTES ? bytes : isMessage ? 1 : 0;
            lastStart = Math.max(lastStart, cost > 0 ? Math.max(now, sendsUntil[from]) : now);
            sendsUntil[from] = cost > 0 ? lastStart + cost : sendsUntil[from];
            at(lastStart, () -> {
                lastArrival = Math.max(lastArrival, cost > 0 ? Math.max(now, receivesUntil[to]) + cost : now);
                receivesUntil[to] = cost > 0 ? lastArrival : receivesUntil[to];
                at(lastArrival, () -> {
                    links[peer][rank].arrived.add(packet);
                    due.set(peer);
                });
            });
        }

        @Override
        public boolean pack(long head, long context, Packer payload, int length) {
            throw new AssertionError("the timed collectives have no views");
        }

        @Override
        public boolean send(long head, long context, long value, MemorySegment payload, long offset, int length) {
            int kind = Frame.kind(head);
            MemorySegment copy =
                    MemorySegment.ofArray(payload.asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE));
            boolean carriesData = kind == Frame.EAGER || kind == Frame.INLINE;
            post(
                    new Packet(head, context, value, copy, 0),
                    carriesData || kind == Frame.OFFER,
                    carriesData ? length : 0);
            return true;
        }

        @Override
        public long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
            int length = (int) Math.min(remaining, BULK_LIMIT);
            post(new Packet(0, 0, transfer, source.asSlice(offset, length), length), false, length);
            return length;
        }

        @Override
        public int poll(Receiver receiver) {
            int work = arrived.size();
            for (Packet packet = arrived.poll(); packet != null; packet = arrived.poll()) {
                if (packet.bulkBytes == 0) {
                    int length = (int) packet.payload.byteSize();
                    receiver.onFrame(packet.head, packet.context, packet.value, packet.payload, 0, length);
                } else if (receiver.bulkTarget(packet.value, packet.bulkBytes) != null) {
                    receiver.onBulkPlaced(packet.value, packet.bulkBytes);
                } else {
                    receiver.onBulk(packet.value, packet.payload, 0, packet.bulkBytes);
                }
            }
            return work;
        }

        @Override
        public boolean isQuiet() {
            return arrived.isEmpty();
        }

        @Override
        public String transport() {
            return "timed";
        }

        @Override
        public int payloadLimit() {
            return PAYLOAD_LIMIT;
        }

        @Override
        public MemorySegment peerHeap() {
            return null;
        }

        @Override
        public boolean isBuffered() {
            return false;
        }

        @Override
        public boolean isMidBulk() {
            return false;
        }

        @Override
        public boolean flush() {
            return true;
        }

        @Override
        public void abandonBulk() {}

        @Override
        public void nudge() {}

        @Override
        public void armWakeUp(boolean wantsRoom) {}

        @Override
        public void disarmWakeUp() {}

        @Override
        public void close() {}
    }
}
