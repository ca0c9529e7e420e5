package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.channel.Channel;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Pairs one connection's sends with the peer's receives.
 *
 * <p>PyTorch aborts its process on bytes that exceed the receive, and silently accepts too few. So a send is cleared only
 * for the receive that it will really meet: one at a time in each slot, and only if the sizes are equal.
 */
final class Uplink {
    /** A message that has been offered, and has neither ended nor been taken back. */
    static final class Outgoing {
        final long transfer;
        final Connection connection;
        final Header data;
        boolean begun;
        long takenBytes;

        Outgoing(long transfer, Connection connection, Header data) {
            this.transfer = transfer;
            this.connection = connection;
            this.data = data;
        }
    }

    private static final class Lane {
        final ArrayDeque<Outgoing> sends = new ArrayDeque<>(2);

        /** The sizes of the peer's receives. */
        final ArrayDeque<Long> receives = new ArrayDeque<>(2);

        /** An announcement cannot be taken back, so that of a failed send serves the next. */
        int spareAnnouncements;

        @Nullable
        Outgoing cleared;
    }

    private final GlooChannel channel;
    private final Connection connection;
    private final Map<Long, Outgoing> open;
    private final Map<Long, Lane> lanes = new HashMap<>();

    /** Lanes in which a send may have met a receive. */
    private final ArrayDeque<Lane> due = new ArrayDeque<>();

    private int openSends;

    Uplink(GlooChannel channel, Connection connection) {
        this.channel = channel;
        this.connection = connection;
        this.open = channel.sends;
    }

    private Lane lane(long slot) {
        return lanes.computeIfAbsent(slot, _ -> new Lane());
    }

    void offer(long transfer, long slot, long bytes) {
        Outgoing send = new Outgoing(transfer, connection, new Header(Header.DATA, slot, bytes));
        Lane lane = lane(slot);
        lane.sends.addLast(send);
        open.put(transfer, send);
        openSends++;
        if (lane.spareAnnouncements > 0) {
            lane.spareAnnouncements--;
        } else {
            connection.write(new Header(Header.SEND_READY, slot, bytes));
        }
        review(lane);
    }

    void onReceiveReady(long slot, long bytes) {
        Lane lane = lane(slot);
        lane.receives.addLast(bytes);
        review(lane);
    }

    private static boolean isReady(Lane lane) {
        return lane.cleared == null && !lane.sends.isEmpty() && !lane.receives.isEmpty();
    }

    private void review(Lane lane) {
        if (isReady(lane)) {
            due.addLast(lane);
        }
    }

    boolean hasNews() {
        return !due.isEmpty();
    }

    /** Tells the engine which sends may go, and which do not fit. */
    void report() {
        for (Lane lane = due.pollFirst(); lane != null; lane = due.pollFirst()) {
            if (!isReady(lane)) {
                continue;
            }
            Outgoing send = lane.sends.getFirst();
            long peersBytes = lane.receives.getFirst();
            if (send.data.length() == peersBytes) {
                lane.cleared = send;
                channel.transfers.onAccept(send.transfer, Channel.STREAM, Channel.NO_KEY);
            } else {
                end(send, false);
                channel.transfers.onMisfit(send.transfer, peersBytes);
            }
        }
    }

    /** Forgets a send, of which all or nothing has been written. */
    void end(Outgoing send, boolean written) {
        Lane lane = lane(send.data.slot());
        lane.sends.remove(send);
        open.remove(send.transfer);
        openSends--;
        if (send.equals(lane.cleared)) {
            lane.cleared = null;
        }
        if (written) {
            lane.receives.removeFirst();
        } else {
            lane.spareAnnouncements++;
        }
        if (lane.sends.isEmpty() && lane.receives.isEmpty() && lane.spareAnnouncements == 0) {
            lanes.remove(send.data.slot());
        }
        review(lane);
    }

    boolean isIdle() {
        return openSends == 0;
    }

    /** Fails the sends that were open when the connection ended. */
    void breakAll() {
        for (Outgoing send :
                lanes.values().stream().flatMap(lane -> lane.sends.stream()).toList()) {
            channel.transfers.onBroken(send.transfer, true);
            open.remove(send.transfer);
        }
    }
}
