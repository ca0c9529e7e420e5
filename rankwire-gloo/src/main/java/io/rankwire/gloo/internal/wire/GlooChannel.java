package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.channel.MessageListener;
import io.rankwire.internal.channel.TransferListener;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.type.Datatype;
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
import org.jspecify.annotations.Nullable;

/**
 * The channel to one PyTorch rank, which knows only offers that have a size, and streams. Gloo has a socket for each group
 * that two ranks share and each network interface, so this routes the verbs among {@link Connection}s. The peer has left a
 * group when all its sockets there have ended.
 *
 * <p>Guarded by the engine's lock, which the methods that set connections up take themselves.
 */
public final class GlooChannel implements Channel {
    public static final long WORLD = Contexts.WORLD;

    /** One of the connections. A device is the index of a network interface. */
    public record Route(long group, int device) {}

    final ConnectionPoller poller = new ConnectionPoller();
    final Map<Long, Uplink.Outgoing> sends = new HashMap<>();
    final Map<Long, Downlink.Incoming> offers = new HashMap<>();

    @SuppressWarnings("NullAway.Init") // By open.
    TransferListener transfers;

    private final int peer;
    private final EventSelector selector;
    private final int devices;
    private final int bufferBytes;
    private final Map<Long, List<Connection>> groups = new HashMap<>();
    private final ArrayDeque<Long> withdrawn = new ArrayDeque<>();
    /** The groups in which a connection has ended since the last poll. */
    private final ArrayDeque<Long> ending = new ArrayDeque<>();
    /** Read without the lock. */
    private final Set<Route> awaited = ConcurrentHashMap.newKeySet();

    @SuppressWarnings("NullAway.Init")
    private ProgressEngine progress;

    @SuppressWarnings("NullAway.Init")
    private MessageListener messages;

    private @Nullable Connection lastStream;
    private String lastEnd = "was left by this rank";
    private long offersSent;
    private long offersReceived;
    private boolean closed;

    /** Creates a channel whose connections in the world are still to be {@linkplain #connect connected}. */
    public GlooChannel(EventSelector selector, int devices, int bufferBytes, Audit audit, int peer) {
        this.peer = peer;
        this.selector = selector;
        this.devices = devices;
        this.bufferBytes = bufferBytes;
        add(WORLD, audit, peer);
    }

    @Override
    public void open(ProgressEngine progress, MessageListener messages, TransferListener transfers) {
        this.progress = progress;
        this.messages = messages;
        this.transfers = transfers;
    }

    /** Makes room for a subgroup's messages, which wait until it is connected. The member is the peer's rank there. */
    public void open(long group, Audit audit, int member) {
        underLock(() -> {
            if (!closed) {
                add(group, audit, member);
                if (!groups.containsKey(WORLD)) {
                    endPending(connectionsOf(group), lastEnd);
                }
            }
        });
    }

    private void add(long group, Audit audit, int member) {
        List<Connection> added = new ArrayList<>();
        for (int device = 0; device < devices; device++) {
            added.add(new Connection(this, new Route(group, device), audit, member));
            awaited.add(added.getLast().route);
        }
        groups.put(group, added);
    }

    private void underLock(Runnable action) {
        progress.run(() -> {
            action.run();
            progress.requestPoll();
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
                connectionsOf(route.group).get(route.device).connect(socket, selector, bufferBytes);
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

    private List<Connection> allConnections() {
        return groups.values().stream().flatMap(List::stream).toList();
    }

    private static void endPending(List<Connection> candidates, String how) {
        candidates.stream().filter(Connection::isPending).forEach(connection -> connection.end(how));
    }

    void onEnded(Connection connection) {
        awaited.remove(connection.route);
        poller.remove(connection);
        ending.addLast(connection.route.group);
    }

    private long slot(long context, int tag) {
        return Contexts.isCollective(context)
                ? Slots.ofCollective(
                        tag,
                        connectionsOf(Contexts.groupOf(context))
                                .getFirst()
                                .audit
                                .started())
                : tag;
    }

    private Connection connection(long context, long slot) {
        return marked(connectionsOf(Contexts.groupOf(context)).get(Slots.device(slot, devices)));
    }

    private Connection marked(Connection connection) {
        poller.mark(connection);
        return connection;
    }

    @Override
    public String transport() {
        return "gloo";
    }

    @Override
    public boolean isForeign() {
        return true;
    }

    @Override
    public boolean isBuffered() {
        return true;
    }

    @Override
    public boolean offer(
            long number, long context, int tag, Datatype dtype, long[] shape, long bytes, int protocol, long key) {
        long slot = slot(context, tag);
        connection(context, slot).uplink.offer(number, slot, bytes);
        offersSent++;
        return true;
    }

    /** Returns the number of the peer's next offer. */
    long nextOffer() {
        return offersReceived + 1;
    }

    /** Presents the peer's next message, which may be answered before this returns. */
    void onOffer(long group, long slot, long bytes) {
        long context = Slots.kind(slot) == 0 ? group : Contexts.collectivesOf(group);
        messages.onOffer(
                new Envelope().set(peer, context, Slots.tag(slot), null, null, bytes, ++offersReceived),
                STREAM,
                NO_KEY);
    }

    @Override
    public void expect(long context, int tag, long bytes) {
        long slot = slot(context, tag);
        connection(context, slot).downlink.expect(slot, bytes);
    }

    @Override
    public void expectNoLonger(long context, int tag) {
        long slot = slot(context, tag);
        connection(context, slot).downlink.expectNoLonger(slot);
    }

    @Override
    public void accept(long transfer, int protocol, long key) {
        reply(transfer, true);
    }

    @Override
    public void answer(long transfer, boolean received) {
        reply(transfer, false);
    }

    private void reply(long transfer, boolean wanted) {
        Downlink.Incoming message = Objects.requireNonNull(offers.get(transfer));
        marked(message.connection).downlink.answer(message, wanted);
        progress.flush(this);
    }

    @Override
    public long stream(long transfer, MemorySegment source, long offset, long remaining) {
        Uplink.Outgoing send = Objects.requireNonNull(sends.get(transfer));
        send.begun = true;
        lastStream = marked(send.connection);
        long taken = send.connection.writeData(send.data, source, offset, remaining);
        send.takenBytes += taken;
        return taken;
    }

    @Override
    public Object connectionOf(long transfer) {
        return Objects.requireNonNull(sends.get(transfer)).connection;
    }

    @Override
    public boolean isMidStream() {
        return lastStream != null && lastStream.isMidData();
    }

    @Override
    public boolean endStream(long transfer) {
        Uplink.Outgoing send = Objects.requireNonNull(sends.get(transfer));
        if (send.data.length() == 0) {
            send.connection.write(send.data);
        }
        marked(send.connection).uplink.end(send, true);
        return true;
    }

    /** A message is half sent here only if its memory has vanished. */
    @Override
    public void withdraw(long transfer) {
        Uplink.Outgoing send = Objects.requireNonNull(sends.get(transfer));
        marked(send.connection).uplink.end(send, send.takenBytes > 0);
        withdrawn.addLast(transfer);
        if (send.begun && send.connection.isMidData()) {
            // Whatever followed on this socket would pass for the rest.
            connectionsOf(send.connection.route.group)
                    .forEach(connection ->
                            connection.end("was cut off when the memory of a half-sent message vanished"));
        }
        progress.flush(this);
    }

    /** What this rank has sent in the group is still to be delivered. */
    @Override
    public void leave(long group, String how) {
        if (group != WORLD) {
            groups.getOrDefault(group, List.of())
                    .forEach(connection -> marked(connection).leave());
            progress.requestPoll();
        }
    }

    @Override
    public void sayBye() {
        List<Connection> all = allConnections();
        endPending(all, lastEnd);
        all.forEach(connection -> marked(connection).leave());
        progress.requestPoll();
    }

    @Override
    public int poll() {
        boolean worked = !withdrawn.isEmpty() || !ending.isEmpty();
        while (!withdrawn.isEmpty()) {
            transfers.onAnswer(withdrawn.removeFirst(), false);
        }
        worked |= poller.poll();
        while (!ending.isEmpty()) {
            reviewEnds(ending.removeFirst());
        }
        if (groups.isEmpty()) {
            messages.onDismissed(lastEnd, false);
            return Endpoint.ENDED;
        }
        return worked ? 1 : 0;
    }

    /** What the peer has sent on a group's other sockets is still to be read, but one that it has not connected never will be. */
    private void reviewEnds(long group) {
        List<Connection> own = groups.get(group);
        if (own == null) {
            return;
        }
        String how = own.stream()
                .flatMap(each -> Stream.ofNullable(each.end()))
                .findFirst()
                .orElseThrow();
        endPending(group == WORLD ? allConnections() : own, how);
        if (own.stream().anyMatch(connection -> connection.end() == null)) {
            return;
        }
        lastEnd = how;
        messages.onLeft(group, how);
        for (Connection connection : own) {
            connection.uplink.breakAll();
            connection.downlink.breakAll();
        }
        groups.remove(group);
    }

    @Override
    public boolean isQuiet() {
        return false;
    }

    @Override
    public boolean flush() {
        return closed || (poller.flush() && withdrawn.isEmpty() && ending.isEmpty());
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        poller.armWakeUp();
    }

    @Override
    public void close() {
        closed = true;
        allConnections().forEach(connection -> connection.end(lastEnd));
        poller.close();
    }

    @Override
    public long verbsSent() {
        return offersSent;
    }

    @Override
    public long verbsReceived() {
        return offersReceived;
    }
}
