package io.rankwire.gloo.internal.meeting;

import io.rankwire.internal.bootstrap.Acceptor;
import io.rankwire.internal.bootstrap.Venue;
import io.rankwire.internal.connect.IoThreads;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Takes and makes the calls of one group on one interface. Each has a thread, so a silent party holds nobody up. */
final class Switchboard implements AutoCloseable {
    /** The outcome of a call. */
    sealed interface Event {}

    /** The greeting is a Java rank's. */
    record Connected(
            int rank, SocketChannel socket, @Nullable Greeting greeting) implements Event {}

    record Unreachable(int rank, Card card, IOException cause) implements Event {}

    private final Acceptor listener;
    private final Greeting greeting;
    private final int rank;
    private final int size;
    private final Card card;
    private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();

    /** The sockets that have not been handed out. Guarded by this. */
    private final Set<SocketChannel> sockets = new HashSet<>();

    Switchboard(Venue venue, InetAddress address, Greeting greeting, int rank, int size) throws IOException {
        this.greeting = greeting;
        this.rank = rank;
        this.size = size;
        String hostName = HostName.hostName(venue, greeting.nonce());
        this.listener = new Acceptor(new InetSocketAddress(address, 0), size);
        this.card = new Card(
                hostName,
                new InetSocketAddress(address, listener.port()),
                LongStream.range(0, size).boxed().toList());
    }

    Card card() {
        return card;
    }

    /** Starts to take calls, which have queued until now. */
    void startAnswering() {
        listener.start("rankwire-gloo-listener", this::answer);
    }

    private void answer(SocketChannel socket) throws IOException {
        long id = Greeting.readWord(socket);
        boolean java = id == greeting.nonce();
        long caller = java ? Greeting.readWord(socket) : id;
        if (caller < 0 || caller >= size || caller == rank) {
            throw new IOException("the caller is no member");
        }
        Greeting theirs = java ? Greeting.read(socket) : null;
        listener.onIdentified(socket);
        own(socket);
        if (java) {
            greeting.write(socket);
        }
        events.add(new Connected((int) caller, socket, theirs));
    }

    void call(int peer, Card theirs) {
        IoThreads.start("rankwire-gloo-call", () -> {
            SocketChannel socket = null;
            try {
                socket = SocketChannel.open();
                own(socket);
                socket.connect(theirs.address());
                events.add(new Connected(peer, socket, introduce(socket, theirs)));
            } catch (IOException e) {
                if (socket != null) {
                    drop(socket);
                }
                events.add(new Unreachable(peer, theirs, e));
            }
        });
    }

    private @Nullable Greeting introduce(SocketChannel socket, Card theirs) throws IOException {
        if (!HostName.isJava(theirs)) {
            Greeting.writeWords(socket, theirs.isLazy() ? rank : theirs.ids().get(rank));
            return null;
        }
        Greeting.writeWords(socket, HostName.nonceOf(theirs), rank);
        greeting.write(socket);
        return Greeting.read(socket);
    }

    private synchronized void own(SocketChannel socket) throws IOException {
        if (!listener.isOpen()) {
            throw new IOException("the group needs no more connections");
        }
        sockets.add(socket);
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
    }

    private synchronized void drop(SocketChannel socket) {
        sockets.remove(socket);
        close(socket);
    }

    /** Returns the next event, if one comes in time. A socket in it is then the caller's to close. */
    @Nullable
    Event next(Duration limit) throws InterruptedException {
        Event event = events.poll(limit.toNanos(), TimeUnit.NANOSECONDS);
        if (event instanceof Connected connected) {
            synchronized (this) {
                sockets.remove(connected.socket);
            }
        }
        return event;
    }

    @Override
    public synchronized void close() {
        listener.close();
        sockets.forEach(Switchboard::close);
        sockets.clear();
    }

    private static void close(SocketChannel socket) {
        try {
            socket.close();
        } catch (IOException alreadyBroken) {
            // It is released all the same.
        }
    }
}
