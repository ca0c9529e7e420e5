package io.rankwire.gloo.internal.wire;

import io.rankwire.gloo.internal.wire.Downlink.Incoming;
import io.rankwire.gloo.internal.wire.Uplink.Outgoing;
import io.rankwire.internal.engine.ForeignLink;
import io.rankwire.internal.os.Label;
import io.rankwire.internal.progress.EventSelector;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The link to one PyTorch rank. Gloo has a socket for each group that two ranks share and each network interface, so this
 * routes the engine's messages among {@link Connection}s. The peer has left a group when all its sockets there have ended.
 *
 * <p>Guarded by the engine's lock, which the methods that set connections up take themselves.
 */
public final class GlooLink extends ForeignLink {
    /** One of the connections. A device is the index of a network interface. */
    public record Route(long group, int device) {}

    private final EventSelector watcher;
    private final int devices;
    private final int bufferBytes;

    private final Map<Long, List<Connection>> groups = new HashMap<>();
    private final List<Connection> connections = new ArrayList<>();
    private final Map<Long, Outgoing> sends = new HashMap<>();
    private final Map<Long, Incoming> offers = new HashMap<>();
    private final ArrayDeque<Long> withdrawn = new ArrayDeque<>();

    /** Read without the lock. */
    private final Set<Route> awaited = ConcurrentHashMap.newKeySet();

    private String lastEnd = "was left by this rank";
    private boolean newsOfEnds;
    private boolean closed;

    /** Creates a link whose connections in the world are still to be {@linkplain #connect connected}. */
    public GlooLink(EventSelector watcher, int devices, int bufferBytes, Audit audit, int peer) {
        this.watcher = watcher;
        this.devices = devices;
        this.bufferBytes = bufferBytes;
        add(WORLD, audit, peer);
    }

    private void add(long group, Audit audit, int member) {
        List<Connection> added = new ArrayList<>();
        for (int device = 0; device < devices; device++) {
            added.add(new Connection(this, group, audit, member, sends, offers));
            awaited.add(new Route(group, device));
        }
        groups.put(group, added);
        connections.addAll(added);
    }

    /** Makes room for a subgroup's messages, which wait until it is connected. The member is the peer's rank there. */
    public void open(long group, Audit audit, int member) {
        underLock(() -> {
            if (!closed) {
                add(group, audit, member);
                if (!groups.containsKey(WORLD)) {
                    endPending(connections, lastEnd);
                }
            }
        });
    }

    /** Returns whether a connection is still wanted. */
    public boolean awaits(Route route) {
        return awaited.contains(route);
    }

    /** Takes over a socket. */
    public void connect(Route route, SocketChannel socket) {
        underLock(() -> {
            if (awaited.remove(route)) {
                connectionsOf(route.group).get(route.device).connect(socket, watcher, bufferBytes);
                newsOfEnds = true;
            } else {
                EventSelector.hangUp(socket);
            }
        });
    }

    /** Gives up on a connection, unless it has been made. The reason ends a sentence that starts with the peer's name. */
    public void abandon(Route route, String how) {
        underLock(() -> {
            if (awaited.contains(route)) {
                endPending(connectionsOf(route.group), how);
            }
        });
    }

    private List<Connection> connectionsOf(long group) {
        return Objects.requireNonNull(groups.get(group));
    }

    private void endPending(List<Connection> candidates, String how) {
        for (Connection connection : candidates) {
            if (connection.isPending()) {
                connection.end(how);
                awaited.remove(new Route(
                        connection.group, connectionsOf(connection.group).indexOf(connection)));
                newsOfEnds = true;
            }
        }
    }

    private long slot(Label label) {
        return label.collective() ? Slots.ofCollective(label.tag(), collectivesStarted(label.group())) : label.tag();
    }

    private Connection connection(Label label, long slot) {
        return connectionsOf(label.group()).get(Slots.device(slot, devices));
    }

    @Override
    protected void offer(long transfer, Label label, long bytes) {
        long slot = slot(label);
        connection(label, slot).uplink.offer(transfer, slot, bytes);
    }

    @Override
    public long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        Outgoing send = Objects.requireNonNull(sends.get(transfer));
        send.begun = true;
        long taken = send.connection.writeData(send.data, source, offset, remaining);
        send.takenBytes += taken;
        return taken;
    }

    @Override
    protected void finish(long transfer) {
        Outgoing send = Objects.requireNonNull(sends.get(transfer));
        if (send.data.length() == 0) {
            send.connection.write(send.data);
        }
        send.connection.uplink.end(send, true);
    }

    @Override
    protected void withdraw(long transfer) {
        Outgoing send = Objects.requireNonNull(sends.get(transfer));
        send.connection.uplink.end(send, send.takenBytes > 0);
        withdrawn.addLast(transfer);
        if (send.begun && send.connection.isMidData()) {
            // Whatever followed on this socket would pass for the rest.
            connectionsOf(send.connection.group)
                    .forEach(connection ->
                            connection.end("was cut off when the memory of a half-sent message vanished"));
            newsOfEnds = true;
        }
    }

    @Override
    protected void answer(long transfer, boolean wanted) {
        Incoming message = Objects.requireNonNull(offers.get(transfer));
        message.connection.downlink.answer(message, wanted);
    }

    @Override
    protected void expect(Label label, long bytes) {
        long slot = slot(label);
        connection(label, slot).downlink.expect(slot, bytes);
    }

    @Override
    protected void expectNoLonger(Label label) {
        long slot = slot(label);
        connection(label, slot).downlink.expectNoLonger(slot);
    }

    @Override
    protected void leave(long group) {
        groups.getOrDefault(group, List.of()).forEach(Connection::leave);
    }

    @Override
    protected void hangUp() {
        endPending(connections, lastEnd);
        connections.forEach(Connection::leave);
    }

    @Override
    public int poll(Receiver receiver) {
        boolean worked = !withdrawn.isEmpty();
        while (!withdrawn.isEmpty()) {
            onWithdrawn(withdrawn.removeFirst());
        }
        for (int i = 0; i < connections.size(); i++) {
            Connection connection = connections.get(i);
            boolean wasOpen = connection.end() == null;
            worked |= connection.poll();
            newsOfEnds |= wasOpen && connection.end() != null;
        }
        while (newsOfEnds) {
            newsOfEnds = false;
            worked = true;
            List.copyOf(groups.keySet()).forEach(this::reviewEnds);
        }
        return groups.isEmpty() ? onGone(lastEnd) : worked ? 1 : 0;
    }

    /** What the peer has sent on a group's other sockets is still to be read, but one that it has not connected never will be. */
    private void reviewEnds(long group) {
        List<Connection> own = connectionsOf(group);
        String how = own.stream()
                .flatMap(each -> Stream.ofNullable(each.end()))
                .findFirst()
                .orElse(null);
        if (how == null) {
            return;
        }
        endPending(group == WORLD ? connections : own, how);
        if (own.stream().anyMatch(connection -> connection.end() == null)) {
            return;
        }
        groups.remove(group);
        connections.removeAll(own);
        lastEnd = how;
        long[] lostSends = sends.values().stream()
                .filter(send -> send.connection.group == group)
                .mapToLong(send -> send.transfer)
                .toArray();
        long[] lostOffers = offers.values().stream()
                .filter(offer -> offer.connection.group == group)
                .mapToLong(offer -> offer.transfer)
                .toArray();
        onLeft(group, how, lostSends, lostOffers);
        sends.values().removeIf(send -> send.connection.group == group);
        offers.values().removeIf(offer -> offer.connection.group == group);
    }

    @Override
    public boolean flush() {
        boolean done = withdrawn.isEmpty() && !newsOfEnds;
        for (int i = 0; i < connections.size(); i++) {
            done &= connections.get(i).flush();
        }
        return done;
    }

    @Override
    public String transport() {
        return "gloo";
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        connections.forEach(Connection::armWakeUp);
    }

    @Override
    public void disarmWakeUp() {
        // A socket's readiness matters only while the watcher selects.
    }

    @Override
    public void close() {
        closed = true;
        awaited.clear();
        connections.forEach(connection -> connection.end(lastEnd));
    }
}
