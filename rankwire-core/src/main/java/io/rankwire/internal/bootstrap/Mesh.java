package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.tls.TlsChannel;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.LocalLinks;
import io.rankwire.internal.transport.TcpLink;
import io.rankwire.internal.transport.TlsLink;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Connects a rank to every other, and makes the links. A higher rank calls a lower one. Then each pair exchanges a
 * {@link Notice#MEMORY} and a {@link Notice#MAPPED}, and uses shared memory if both could map the other's.
 */
final class Mesh {
    private static final long EXPLANATION_NANOS = 200_000_000;
    private static final long VERDICT_NANOS = 1_000_000_000;

    private final Startup startup;
    private final List<Member> members;
    private final Member self;
    private final Map<Integer, Decoder> memories = new HashMap<>();
    private final Map<Integer, String> peersObstacles = new HashMap<>();

    /** Connections that have carried this rank's last notice, and belong to no link yet. */
    private final Map<Integer, Connection> settled = new HashMap<>();

    Mesh(Startup startup, List<Member> members) {
        this.startup = startup;
        this.members = members;
        this.self = members.get(startup.rank);
    }

    Membership connect() throws IOException, InterruptedException {
        callLowerRanks();
        awaitAll(startup.connections::containsKey);
        try (Sharing sharing = new Sharing(self, members)) {
            startup.connections.forEach((peer, connection) -> connection.sendIfAlive(sharing.offer(peer)));
            awaitAll(memories::containsKey);
            for (int peer : peers()) {
                sharing.map(peer, memories.getOrDefault(peer, new Decoder(new byte[0])));
            }
            startup.pulse.close();
            settled.putAll(startup.connections);
            startup.connections.clear();
            settled.forEach((peer, connection) -> connection.sendIfAlive(sharing.report(peer)));
            awaitAll(peersObstacles::containsKey);
            return start(sharing);
        } finally {
            settled.values().forEach(Connection::close);
        }
    }

    private List<Integer> peers() {
        return IntStream.range(0, members.size())
                .filter(rank -> rank != self.rank())
                .boxed()
                .toList();
    }

    private void callLowerRanks() throws IOException {
        for (int peer = 1; peer < self.rank(); peer++) {
            Member member = members.get(peer);
            try {
                Connection connection = startup.call(member, startup.silenceNanos());
                connection.sendIfAlive(Listener.Purpose.LINK.start().putInt(self.rank()));
                startup.adopt(peer, connection);
            } catch (IOException e) {
                if (Thread.currentThread().isInterrupted()) {
                    throw e;
                }
                awaitExplanation();
                throw startup.lost(
                        peer,
                        "cannot be reached by rank " + self.rank() + " at "
                                + Addresses.text(member.socketAddress(startup.storeAddress)) + " (" + e.getMessage()
                                + "): it has died, or a firewall or RANKWIRE_NETWORK_INTERFACE needs a look");
            }
        }
    }

    /** A rank that refuses a call may have given up because of a third, and then rank 0 says so shortly. */
    private void awaitExplanation() {
        try {
            for (Events.Event event = startup.events.next(EXPLANATION_NANOS);
                    event != null;
                    event = startup.events.next(EXPLANATION_NANOS)) {
                handle(event);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** A late rank may be waiting for a frozen one, so it is blamed only if rank 0 has named nobody in time. */
    private void awaitAll(IntPredicate done) throws InterruptedException {
        for (int peer : peers()) {
            while (!done.test(peer)) {
                Events.Event event = startup.events.next(startup.silenceNanos() + VERDICT_NANOS);
                if (event == null) {
                    throw startup.silent(peer);
                }
                handle(event);
            }
        }
    }

    private void handle(Events.Event event) {
        switch (event) {
            case Events.Called(int rank, Connection connection) -> {
                boolean expected = rank > self.rank() && rank < members.size() && settled.isEmpty();
                if (expected && !startup.connections.containsKey(rank)) {
                    startup.adopt(rank, connection);
                } else {
                    connection.close();
                }
            }
            case Events.Received(int rank, Notice notice, Decoder body) -> {
                switch (notice) {
                    case FAILURE -> throw Notice.readFailure(body);
                    case MEMORY -> memories.put(rank, body);
                    case MAPPED -> peersObstacles.put(rank, body.getText());
                    default -> throw new Decoder.Malformed("an unexpected notice");
                }
            }
            case Events.Lost(int rank) -> throw startup.lost(rank, "died while the ranks connected");
            case Events.Silent(int rank) -> throw startup.silent(rank);
            case Events.Joined(Member _, Connection connection) -> {
                // A fast rank may be starting its next world. Only the running engine can tell that from a duplicate.
                connection.sendIfAlive(Notice.RETRY.start());
                connection.close();
            }
            case Events.Refused _ -> {}
        }
    }

    private Endpoint tcpLink(Connection connection, EventSelector watcher) throws IOException {
        TlsChannel tls = connection.tls();
        if (tls == null) {
            return new TcpLink(connection.socket(), members.size(), watcher);
        }
        return new TlsLink(connection.socket(), tls, members.size(), watcher);
    }

    private Membership start(Sharing sharing) throws IOException {
        sharing.checkTransports(peersObstacles, startup.cannotStart());
        startup.turnAway(Notice.RETRY.start());
        EventSelector watcher = new EventSelector();
        Endpoint[] links = new Endpoint[members.size()];
        try {
            links[self.rank()] = LocalLinks.toSelf(watcher);
            for (Map.Entry<Integer, Connection> entry : Map.copyOf(settled).entrySet()) {
                int peer = entry.getKey();
                SocketChannel socket = entry.getValue().socket();
                links[peer] = sharing.isAgreed(peer, peersObstacles)
                        ? sharing.link(peer, socket, watcher)
                        : tcpLink(entry.getValue(), watcher);
                settled.remove(peer);
            }
        } catch (IOException | RuntimeException | Error e) {
            for (Endpoint link : links) {
                if (link != null) {
                    link.close();
                }
            }
            watcher.close();
            throw e;
        }
        List<String> hosts = members.stream().map(Member::host).distinct().toList();
        return new Membership(
                members.getFirst().identity(),
                self.rank(),
                startup.launch.localRank().orElse(sharing.slotOf(self.rank())),
                List.of(links),
                members.stream().map(Member::terms).toList(),
                members.stream().map(member -> hosts.indexOf(member.host())).toList(),
                watcher,
                startup.resources,
                startup.reception()::onStarted);
    }
}
