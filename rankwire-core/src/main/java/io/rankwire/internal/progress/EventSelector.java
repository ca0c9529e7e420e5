package io.rankwire.internal.progress;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** Where a rank's background thread sleeps until one of its links has news. Only that thread selects. */
public final class EventSelector implements AutoCloseable {
    private final Selector selector;

    public EventSelector() {
        try {
            selector = Selector.open();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes a socket non-blocking, and watches it for arrivals. */
    public SelectionKey watch(SocketChannel channel, @Nullable Runnable onReady) throws IOException {
        channel.configureBlocking(false);
        return channel.register(selector, SelectionKey.OP_READ, onReady);
    }

    /** Notifies the links whose sockets have news, waiting for that up to the given time, which may be 0. */
    public void await(long millis) throws IOException {
        if (millis == 0) {
            selector.selectNow(EventSelector::notifyLink);
        } else {
            selector.select(EventSelector::notifyLink, millis);
        }
    }

    private static void notifyLink(SelectionKey key) {
        if (key.attachment() instanceof Runnable onReady) {
            onReady.run();
        }
    }

    /** Ends the present or the next {@link #await}. Any thread may call it, even after {@link #close}. */
    public void wake() {
        selector.wakeup();
    }

    /** Closes a watched socket. The system sees the close only at the next selection, so the end is sent first. */
    public static void hangUp(SocketChannel channel) {
        try (channel) {
            channel.shutdownOutput();
        } catch (IOException alreadyBroken) {
            // The peer is gone, which is what closing was to bring about.
        }
    }

    @Override
    public void close() {
        try {
            selector.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
