package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.TransportNegotiation;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.Transport;
import io.rankwire.internal.transport.local.LocalEndpoints;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntPredicate;

/** Connects a rank to every other. A higher rank calls a lower one, and then each pair has its {@link TransportNegotiation}. */
final class Mesh {
    private static final long EXPLANATION_NANOS = 200_000_000;
    private static final long BLAME_NANOS = 1_000_000_000;

    private final Startup startup;
    private final Peers peers;
    private final RankPort port;
    private final List<Member> members;
    private final int rank;

    /** For each rank, the number of its host. */
    private final List<Integer> hosts;

    private final Map<Integer, Decoder> offers = new HashMap<>();
    private final Map<Integer, Decoder> verdicts = new HashMap<>();
    private final Map<Integer, TransportNegotiation> negotiations = new TreeMap<>();

    /** Connections that have carried this rank's last message, and belong to no endpoint yet. */
    private final Map<Integer, Connection> released = new HashMap<>();

    Mesh(Startup startup, Peers peers, RankPort port, List<Member> members) {
        this.startup = startup;
        this.peers = peers;
        this.port = port;
        this.members = members;
        this.rank = startup.rank();
        List<String> names = members.stream().map(Member::host).distinct().toList();
        this.hosts =
                members.stream().map(member -> names.indexOf(member.host())).toList();
    }

    Membership connect() throws IOException, InterruptedException {
        startup.deadline().expect("its links to the other ranks");
        for (int peer = 1; peer < rank; peer++) {
            call(members.get(peer));
        }
        awaitAll(peers::has);
        try {
            negotiate();
            peers.turnAwayCallers(Message.RETRY.start());
            return open();
        } finally {
            negotiations.values().forEach(TransportNegotiation::close);
            released.values().forEach(Connection::close);
        }
    }

    private void call(Member peer) throws IOException, InterruptedException {
        try {
            peers.add(peer.rank(), port.call(peer, Request.CONNECT.start().putInt(rank), peers.silenceNanos));
            peers.follow(peer.rank());
        } catch (IOException e) {
            // A rank that refuses a call may have given up because of a third, and then rank 0 says so shortly.
            for (Event event = peers.next(EXPLANATION_NANOS); event != null; event = peers.next(EXPLANATION_NANOS)) {
                handle(event);
            }
            throw startup.lost(
                    peer.rank(),
                    "cannot be reached by rank " + rank + " at " + Addresses.text(port.addressOf(peer)) + " ("
                            + e.getMessage()
                            + "): it has died, or a firewall or RANKWIRE_NETWORK_INTERFACE needs a look");
        }
    }

    private void negotiate() throws InterruptedException {
        int ranksOnHost = Collections.frequency(hosts, hosts.get(rank));
        for (int peer = 0; peer < members.size(); peer++) {
            if (peer != rank) {
                var pair = new Transport.Pair(
                        rank, peer, members.size(), hosts.get(peer).equals(hosts.get(rank)) ? ranksOnHost : 0);
                negotiations.put(
                        peer, new TransportNegotiation(pair, startup.settings().transport()));
            }
        }
        peers.sendToEach(peer -> negotiation(peer).offer(Message.OFFER.start()));
        awaitAll(offers::containsKey);
        offers.forEach((peer, offer) -> negotiation(peer).onOffer(offer));
        released.putAll(peers.release(peer -> negotiation(peer).verdict(Message.VERDICT.start())));
        awaitAll(verdicts::containsKey);
        verdicts.forEach((peer, verdict) -> negotiation(peer).onVerdict(verdict));
        for (TransportNegotiation negotiation : negotiations.values()) {
            Optional<String> obstacle = negotiation.obstacle();
            if (obstacle.isPresent()) {
                throw startup.cannotStart(obstacle.get());
            }
        }
    }

    private TransportNegotiation negotiation(int peer) {
        return Objects.requireNonNull(negotiations.get(peer));
    }

    /** A late rank may be waiting for a frozen one, so it is blamed only if rank 0 has named nobody in time. */
    private void awaitAll(IntPredicate done) throws InterruptedException {
        for (int peer = 0; peer < members.size(); peer++) {
            while (peer != rank && !done.test(peer)) {
                Event event = peers.next(peers.silenceNanos + BLAME_NANOS);
                if (event == null) {
                    throw peers.silent(peer);
                }
                handle(event);
            }
        }
    }

    private void handle(Event event) {
        switch (event) {
            case Event.Connected(int peer, Connection connection) -> {
                if (peer > rank && peer < members.size() && negotiations.isEmpty() && !peers.has(peer)) {
                    peers.add(peer, connection);
                    peers.follow(peer);
                } else {
                    connection.close();
                }
            }
            case Event.Received(int peer, Message kind, Decoder body) -> {
                switch (kind) {
                    case FAILURE -> throw Message.readFailure(body);
                    case RETRY -> throw peers.calledOff(peer);
                    case OFFER -> offers.put(peer, body);
                    case VERDICT -> verdicts.put(peer, body);
                    default -> throw new Decoder.Malformed("an unexpected message");
                }
            }
            case Event.Lost(int peer) -> throw startup.lost(peer, "died while the ranks connected");
            case Event.Silent(int peer) -> throw peers.silent(peer);
            // A fast rank may be starting its next world.
            case Event.Joined early -> early.connection().closeWith(Message.RETRY.start());
            case Event.Refused _ -> {}
        }
    }

    private Membership open() throws IOException {
        EventSelector selector = new EventSelector();
        List<Endpoint> endpoints = new ArrayList<>();
        try {
            for (int peer = 0; peer < members.size(); peer++) {
                Connection connection = released.get(peer);
                endpoints.add(
                        connection == null
                                ? LocalEndpoints.toSelf(selector)
                                : negotiation(peer).open(connection.socket(), connection.tls(), selector));
                released.remove(peer);
            }
        } catch (IOException | RuntimeException | Error e) {
            endpoints.forEach(Endpoint::close);
            selector.close();
            throw e;
        }
        return new Membership(
                members.getFirst().identity(),
                rank,
                startup.localRank(hosts),
                FrameChannel.over(endpoints.toArray(new Endpoint[0])),
                members.stream().map(Member::terms).toList(),
                hosts,
                selector,
                startup.resources(),
                port.service()::onRunning);
    }
}
