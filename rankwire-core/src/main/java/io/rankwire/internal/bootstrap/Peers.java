package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A starting rank's connections to the others, and one queue of all that happens on them. Any thread may {@link #post}, and
 * the rest is for the thread that starts the rank.
 */
final class Peers {
    /** A JVM that is still loading its classes stalls for longer than the shortest heartbeat timeouts. */
    private static final long MIN_SILENCE_NANOS = 2_000_000_000;

    /** For how long a starting rank may be silent. */
    final long silenceNanos;

    private final Startup startup;
    private final Joining joining;
    private final Heartbeat heartbeat = new Heartbeat();
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

    /** The connections on which messages can still be sent, by rank. */
    private final Map<Integer, Connection> connections = new TreeMap<>();

    /** Guarded by this object's monitor. */
    private boolean over;

    Peers(Startup startup, Joining joining) {
        this.startup = startup;
        this.joining = joining;
        this.silenceNanos = Math.max(MIN_SILENCE_NANOS, startup.limits().heartbeatTimeoutNanos());
    }

    /** Returns false if the start-up is over. */
    synchronized boolean post(Event event) {
        return !over && events.add(event);
    }

    @Nullable
    Event next(long limitNanos) throws InterruptedException {
        Deadline deadline = Deadline.afterNanos(limitNanos);
        Event event;
        do {
            event = events.poll(deadline.sliceNanos(), TimeUnit.NANOSECONDS);
        } while (event == null && !deadline.hasPassed());
        return event;
    }

    boolean has(int peer) {
        return connections.containsKey(peer);
    }

    /** Takes a connection on. */
    void add(int peer, Connection connection) {
        connections.put(peer, connection);
        if (hasHeartbeat(peer)) {
            heartbeat.add(connection);
        }
    }

    private boolean hasHeartbeat(int peer) {
        return startup.rank() == 0 || peer == 0;
    }

    /** Reads a peer's messages into the queue from now on, up to the last one before an endpoint takes the socket over. */
    void follow(int peer) {
        Connection connection = Objects.requireNonNull(connections.get(peer));
        long limitNanos = hasHeartbeat(peer) ? silenceNanos : Connection.NO_LIMIT;
        IoThreads.start("rankwire-start-up", () -> {
            try {
                Message kind;
                do {
                    Decoder body = connection.receive(Connection.LARGE_BYTES, limitNanos);
                    kind = body.getEnum(Message.class);
                    if (kind != Message.ALIVE) {
                        post(new Event.Received(peer, kind, body));
                    }
                } while (kind != Message.VERDICT);
            } catch (SocketTimeoutException e) {
                post(new Event.Silent(peer));
            } catch (IOException | Decoder.Malformed e) {
                post(new Event.Lost(peer));
            }
        });
    }

    Failure.PeerLost silent(int peer) {
        return startup.lost(peer, "has been silent for " + Words.duration(silenceNanos));
    }

    /** Returns the error for a {@link Message#RETRY} from a rank that had joined. */
    Failure.PeerLost calledOff(int peer) {
        joining.isRepair = true;
        return startup.lost(peer, "has called this attempt off");
    }

    void sendToEach(IntFunction<Encoder> message) {
        connections.forEach((peer, connection) -> connection.sendIfAlive(message.apply(peer)));
    }

    /** Sends each peer its last message, and hands over the connections, by rank. */
    Map<Integer, Connection> release(IntFunction<Encoder> lastMessage) {
        heartbeat.close();
        sendToEach(lastMessage);
        Map<Integer, Connection> released = new TreeMap<>(connections);
        connections.clear();
        return released;
    }

    /** Gives the ranks that are connected a last message, and hangs up. */
    void dismiss(Encoder message) {
        release(_ -> message).values().forEach(Connection::close);
    }

    /** Ends the queue of events, and gives the callers that are still in it a message. */
    void turnAwayCallers(Encoder message) {
        synchronized (this) {
            over = true;
        }
        for (Event event = events.poll(); event != null; event = events.poll()) {
            if (event instanceof Event.Call call) {
                call.connection().closeWith(message);
            }
        }
    }

    /** Tells everybody why this rank gives up, so they fail at once and for the same reason. In a repair they try again. */
    void onFailure(RuntimeException cause) {
        Encoder message = joining.isRepair ? Message.RETRY.start() : Message.failure(cause);
        dismiss(message);
        turnAwayCallers(message);
    }
}
