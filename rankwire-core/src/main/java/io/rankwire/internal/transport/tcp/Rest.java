package io.rankwire.internal.transport.tcp;

import java.nio.channels.Channel;
import java.nio.channels.SocketChannel;

/**
 * Keeps a poller away from a socket that has just run dry, or full, in the middle of a long message. Every call takes the
 * socket's lock, which the kernel needs to deliver packets, so asking without a pause slows the very bytes that are awaited.
 */
final class Rest {
    /** About the time that a packet of 64 KiB takes on loopback. */
    private static final long NANOS = 15_000;

    private final boolean isSocket;
    private boolean resting;
    private long startNanos;

    Rest(Channel channel) {
        this.isSocket = channel instanceof SocketChannel;
    }

    void begin() {
        resting = isSocket;
        startNanos = System.nanoTime();
    }

    boolean isOver() {
        resting = resting && System.nanoTime() - startNanos < NANOS;
        return !resting;
    }
}
