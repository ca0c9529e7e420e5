package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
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
    private final Heartbeat heartbeat = new Heartbeat();
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

    /** The connections on which messages can still be sent, by rank. */
    private final Map<Integer, Connection> connections = new TreeMap<>();

    /** Guarded by this object's monitor. */
    private boolean over;

    Peers(Startup startup) {
        this.startup = startup;
        this.silenceNanos = Math.max(MIN_SILENCE_NANOS, startup.limits().heartbeatTimeoutNanos());
    }

    /** Returns false if the start-up is over. */
    synchronized boolean post(Event event) {
        return !over && events.add(event);
    }

    @Nullable
    Event next(long limitNanos) throws InterruptedException {
        return events.poll(limitNanos, TimeUnit.NANOSECONDS);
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

    /** Tells everybody why this rank gives up, so they fail at once and for the same reason. */
    void onFailure(RuntimeException cause) {
        dismiss(Message.failure(cause));
        turnAwayCallers(Message.failure(cause));
    }
}
