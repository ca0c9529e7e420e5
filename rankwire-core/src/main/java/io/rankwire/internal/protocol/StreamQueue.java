package io.rankwire.internal.protocol;

import io.rankwire.internal.channel.Channel;
import java.util.ArrayDeque;

/** The accepted sends whose bytes pass through one channel. They take turns, so a long one does not hold up the others. */
final class StreamQueue {
    private static final long TURN_BYTES = 1 << 20;

    private final Channel channel;
    private final ArrayDeque<StreamProtocol.Sender> queue = new ArrayDeque<>();
    private long bytesInTurn;

    StreamQueue(Channel channel) {
        this.channel = channel;
    }

    void add(StreamProtocol.Sender sender) {
        queue.addLast(sender);
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }

    void clear() {
        queue.clear();
    }

    /** Returns whether anything moved. */
    boolean step() {
        StreamProtocol.Sender first = queue.getFirst();
        long taken = first.send.isDecided() ? 0 : first.stream();
        bytesInTurn += taken;
        if (first.send.isDecided()) {
            queue.removeFirst();
            bytesInTurn = 0;
            return true;
        }
        if (bytesInTurn >= TURN_BYTES && !channel.isMidStream()) {
            queue.addLast(queue.removeFirst());
            bytesInTurn = 0;
        }
        return taken > 0;
    }
}
