package io.rankwire.testing;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/** Finds ports on loopback for a rank to listen on. */
public final class Ports {
    // Below the range that the kernel assigns from, so that no connection takes a port between its check and its use.
    private static final int FIRST = 12_000;
    private static final int COUNT = 16_000;

    private static int next = ThreadLocalRandom.current().nextInt(COUNT);

    private Ports() {}

    public static synchronized int free() {
        IOException last = null;
        for (int attempt = 0; attempt < 100; attempt++) {
            next = (next + 1) % COUNT;
            try (ServerSocket socket = new ServerSocket(FIRST + next, 1, InetAddress.ofLiteral("127.0.0.1"))) {
                return socket.getLocalPort();
            } catch (IOException e) {
                last = e;
            }
        }
        throw new AssertionError("found no free port", last);
    }
}
