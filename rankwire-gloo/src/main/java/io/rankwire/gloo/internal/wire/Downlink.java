package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Presents the peer's messages on one connection to the engine, and asks for their bytes.
 *
 * <p>A RECV_READY always goes to the oldest message of its slot that has none, and cannot be taken back. So messages are asked
 * for in order, and the bytes of one that the engine refuses are read and dropped. A receive that waits asks ahead of the
 * announcement, which saves a round trip; if it is then cancelled, the engine buffers the message that comes.
 */
final class Downlink {
    private enum Answer {
        NONE,
        WANTED,
        UNWANTED
    }

    /** A message that has been announced, and whose last byte has not come. */
    static final class Incoming {
        final long transfer;
        final Connection connection;
        private final long slot;
        private final long bytes;
        private Answer answer = Answer.NONE;

        private Incoming(long transfer, Connection connection, long slot, long bytes) {
            this.transfer = transfer;
            this.connection = connection;
            this.slot = slot;
            this.bytes = bytes;
        }
    }

    private static final class Lane {
        final ArrayDeque<Incoming> unasked = new ArrayDeque<>(2);
        final ArrayDeque<Incoming> asked = new ArrayDeque<>(2);

        /** How many messages have been asked for and not yet announced, and how many receives wait for those. */
        int askedAhead;

        int waiting;
    }

    private final GlooChannel channel;
    private final Connection connection;
    private final Map<Long, Incoming> open;
    private final Map<Long, Lane> lanes = new HashMap<>();
    private @Nullable Incoming arriving;
    private long leftBytes;
    private int wanted;
    private int asked;

    Downlink(GlooChannel channel, Connection connection) {
        this.channel = channel;
        this.connection = connection;
        this.open = channel.offers;
    }

    private Lane lane(long slot) {
        return lanes.computeIfAbsent(slot, _ -> new Lane());
    }

    void expect(long slot, long bytes) {
        Lane lane = lane(slot);
        // An older message may be matched and not yet asked for, while its receive finds memory or waits for a GPU.
        if (lane.unasked.isEmpty() && ++lane.waiting > lane.askedAhead) {
            lane.askedAhead++;
            connection.write(new Header(Header.RECV_READY, slot, bytes));
        }
    }

    void expectNoLonger(long slot) {
        Lane lane = lanes.get(slot);
        if (lane != null && lane.waiting > 0) {
            lane.waiting--;
        }
    }

    void onSendReady(long slot, long bytes) {

        Incoming message = new Incoming(channel.nextOffer(), connection, slot, bytes);
        Lane lane = lane(slot);
        if (lane.askedAhead > 0) {
            lane.askedAhead--;
            lane.waiting = Math.max(0, lane.waiting - 1);
            lane.asked.addLast(message);
            asked++;
        } else {
            lane.unasked.addLast(message);
        }
        open.put(message.transfer, message);
        channel.onOffer(connection.route.group(), slot, bytes);
    }

    void answer(Incoming message, boolean isWanted) {
        message.answer = isWanted ? Answer.WANTED : Answer.UNWANTED;
        wanted += isWanted ? 1 : 0;
        if (wanted == 0 && connection.isOnlyWaitingToEnd()) {
            return;
        }
        Lane lane = lane(message.slot);
        while (!lane.unasked.isEmpty() && lane.unasked.getFirst().answer != Answer.NONE) {
            Incoming next = lane.unasked.removeFirst();
            lane.asked.addLast(next);
            asked++;
            connection.write(new Header(Header.RECV_READY, next.slot, next.bytes));
        }
    }

    void onData(long slot, long bytes) {
        Lane lane = lane(slot);
        Incoming message = lane.asked.peekFirst();
        if (message == null || message.bytes != bytes) {
            throw new ProtocolViolation("a message of " + bytes + " bytes that was not announced and asked for");
        }
        if (message.answer == Answer.NONE) {
            channel.transfers.onUnasked(message.transfer);
        }
        lane.asked.removeFirst();
        if (lane.asked.isEmpty() && lane.unasked.isEmpty() && lane.askedAhead == 0) {
            lanes.remove(slot);
        }
        arriving = message;
        leftBytes = bytes;
        advance(message, 0);
    }

    void onBytes(MemorySegment buffer, long offset, int length) {
        Incoming message = Objects.requireNonNull(arriving);
        if (message.answer == Answer.WANTED) {
            channel.transfers.onStream(message.transfer, buffer, offset, length);
        }
        advance(message, length);
    }

    @Nullable
    ByteBuffer target(int length) {
        Incoming message = Objects.requireNonNull(arriving);
        return message.answer == Answer.WANTED ? channel.transfers.streamTarget(message.transfer, length) : null;
    }

    void onPlaced(int length) {
        Incoming message = Objects.requireNonNull(arriving);
        channel.transfers.onStreamPlaced(message.transfer, length);
        advance(message, length);
    }

    private void advance(Incoming message, int length) {
        leftBytes -= length;
        if (leftBytes == 0) {
            arriving = null;
            asked--;
            open.remove(message.transfer);
            if (message.answer == Answer.WANTED) {
                wanted--;
                channel.transfers.onStreamEnd(message.transfer);
            }
        }
    }

    /** Returns whether no bytes are due. PyTorch overlooks the end of a socket in the middle of a message, and hangs. */
    boolean isIdle() {
        return wanted == 0 && asked == 0;
    }

    /** Fails the messages that were open when the connection ended. */
    void breakAll() {
        Stream<Incoming> announced =
                lanes.values().stream().flatMap(lane -> Stream.concat(lane.asked.stream(), lane.unasked.stream()));
        for (Incoming message :
                Stream.concat(Stream.ofNullable(arriving), announced).toList()) {
            channel.transfers.onBroken(message.transfer, false);
            open.remove(message.transfer);
        }
    }
}
