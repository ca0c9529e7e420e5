package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Everything that happens to a starting rank, in one queue for the thread that starts it. */
final class Events {
    sealed interface Event {}

    /** A rank asks to be let in. */
    record Joined(Member member, Connection connection) implements Event {}

    /** A higher rank has called to make its link. */
    record Called(int rank, Connection connection) implements Event {}

    record Received(int rank, Notice notice, Decoder body) implements Event {}

    /** A rank's connection has ended. */
    record Lost(int rank) implements Event {}

    /** A rank's heartbeats have stopped. */
    record Silent(int rank) implements Event {}

    record Refused(int rank, Failure reason) implements Event {}

    private final BlockingQueue<Event> queue = new LinkedBlockingQueue<>();
    private boolean closed;

    /** Returns false if the start-up is over. */
    synchronized boolean offer(Event event) {
        return !closed && queue.add(event);
    }

    @Nullable
    Event next(long limitNanos) throws InterruptedException {
        return queue.poll(limitNanos, TimeUnit.NANOSECONDS);
    }

    /** Reads a rank's notices into the queue, up to the last one before the link takes the socket over. */
    void follow(int rank, Connection connection, long silenceNanos) {
        IoThreads.start("rankwire-start-up", () -> {
            try {
                Notice notice;
                do {
                    Decoder body = connection.receive(Connection.LARGE_BYTES, silenceNanos);
                    notice = body.getEnum(Notice.class);
                    if (notice != Notice.ALIVE) {
                        offer(new Received(rank, notice, body));
                    }
                } while (notice != Notice.MAPPED);
            } catch (SocketTimeoutException e) {
                offer(new Silent(rank));
            } catch (IOException | Decoder.Malformed e) {
                offer(new Lost(rank));
            }
        });
    }

    /** Ends the start-up, and returns the events that nobody has handled. */
    synchronized List<Event> close() {
        closed = true;
        List<Event> left = new ArrayList<>();
        queue.drainTo(left);
        return left;
    }
}
