package io.rankwire.internal.bootstrap;

import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.TransportNegotiation;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.Transport;
import io.rankwire.internal.transport.local.LocalEndpoints;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Connects a rank to every other, and makes the links. A higher rank calls a lower one. Then each pair exchanges a
 * {@link Notice#MEMORY} and a {@link Notice#MAPPED}, which carry its {@link TransportNegotiation}.
 */
final class Mesh {
    private static final long EXPLANATION_NANOS = 200_000_000;
    private static final long VERDICT_NANOS = 1_000_000_000;

    private final Startup startup;
    private final List<Member> members;
    private final Member self;

    /** The ranks on this host. */
    private final List<Integer> neighbours;

    private final Map<Integer, Decoder> offers = new HashMap<>();
    private final Map<Integer, Decoder> verdicts = new HashMap<>();
    private final Map<Integer, TransportNegotiation> negotiations = new HashMap<>();

    /** Connections that have carried this rank's last notice, and belong to no link yet. */
    private final Map<Integer, Connection> settled = new HashMap<>();

    Mesh(Startup startup, List<Member> members) {
        this.startup = startup;
        this.members = members;
        this.self = members.get(startup.rank);
        this.neighbours = members.stream()
                .filter(member -> member.host().equals(self.host()))
                .map(Member::rank)
                .toList();
    }

    Membership connect() throws IOException, InterruptedException {
        callLowerRanks();
        awaitAll(startup.connections::containsKey);
        try {
            for (int peer : peers()) {
                negotiations.put(peer, new TransportNegotiation(pairWith(peer), self.transport()));
            }
            startup.connections.forEach((peer, connection) ->
                    connection.sendIfAlive(negotiation(peer).offer(Notice.MEMORY.start())));
            awaitAll(offers::containsKey);
            offers.forEach((peer, offer) -> negotiation(peer).onOffer(offer));
            startup.pulse.close();
            settled.putAll(startup.connections);
            startup.connections.clear();
            settled.forEach((peer, connection) ->
                    connection.sendIfAlive(negotiation(peer).verdict(Notice.MAPPED.start())));
            awaitAll(verdicts::containsKey);
            return start();
        } finally {
            negotiations.values().forEach(TransportNegotiation::close);
            settled.values().forEach(Connection::close);
        }
    }

    private TransportNegotiation negotiation(int peer) {
        return Objects.requireNonNull(negotiations.get(peer));
    }

    private Transport.Pair pairWith(int peer) {
        return new Transport.Pair(self.rank(), peer, members.size(), neighbours.contains(peer) ? neighbours.size() : 0);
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
                    case MEMORY -> offers.put(rank, body);
                    case MAPPED -> verdicts.put(rank, body);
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

    private Membership start() throws IOException {
        for (int peer : peers()) {
            negotiation(peer).onVerdict(Objects.requireNonNull(verdicts.get(peer)));
            Optional<String> obstacle = negotiation(peer).obstacle();
            if (obstacle.isPresent()) {
                throw new Failure(startup.cannotStart() + obstacle.get());
            }
        }
        startup.turnAway(Notice.RETRY.start());
        EventSelector watcher = new EventSelector();
        Endpoint[] links = new Endpoint[members.size()];
        try {
            links[self.rank()] = LocalEndpoints.toSelf(watcher);
            for (Map.Entry<Integer, Connection> entry : Map.copyOf(settled).entrySet()) {
                int peer = entry.getKey();
                Connection connection = entry.getValue();
                links[peer] = negotiation(peer).open(connection.socket(), connection.tls(), watcher);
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
                startup.launch.localRank().orElse(neighbours.indexOf(self.rank())),
                FrameChannel.over(links),
                members.stream().map(Member::terms).toList(),
                members.stream().map(member -> hosts.indexOf(member.host())).toList(),
                watcher,
                startup.resources,
                startup.reception()::onStarted);
    }
}
