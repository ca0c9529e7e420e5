package io.rankwire.internal.protocol;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.jit.NotInlined;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * The accepted sends whose bytes pass through one channel. Those on one of its connections take turns, so that a long one does
 * not hold up the others.
 */
final class StreamQueue {
    private static final long TURN_BYTES = 1 << 20;

    private final class Lane {
        final Object connection;
        final ArrayDeque<StreamProtocol.Sender> senders = new ArrayDeque<>(2);
        private long bytesInTurn;

        Lane(Object connection) {
            this.connection = connection;
        }

        boolean step() {
            StreamProtocol.Sender first = senders.getFirst();
            long taken = first.send.isDecided() ? 0 : first.stream();
            bytesInTurn += taken;
            if (first.send.isDecided()) {
                senders.removeFirst();
                bytesInTurn = 0;
                return true;
            }
            if (bytesInTurn >= TURN_BYTES && !channel.isMidStream()) {
                senders.addLast(senders.removeFirst());
                bytesInTurn = 0;
            }
            return taken > 0;
        }
    }

    private final Channel channel;
    private final List<Lane> lanes = new ArrayList<>(1);

    StreamQueue(Channel channel) {
        this.channel = channel;
    }

    void add(StreamProtocol.Sender sender) {
        laneOf(channel.connectionOf(sender.send.number)).senders.addLast(sender);
    }

    private Lane laneOf(Object connection) {
        for (Lane lane : lanes) {
            if (lane.connection.equals(connection)) {
                return lane;
            }
        }
        lanes.add(new Lane(connection));
        return lanes.getLast();
    }

    boolean isEmpty() {
        return lanes.isEmpty();
    }

    void clear() {
        lanes.clear();
    }

    /** Returns whether anything moved. */
    @NotInlined
    boolean step() {
        boolean moved = false;
        for (int i = lanes.size() - 1; i >= 0; i--) {
            moved |= lanes.get(i).step();
            if (lanes.get(i).senders.isEmpty()) {
                lanes.remove(i);
            }
        }
        return moved;
    }
}
