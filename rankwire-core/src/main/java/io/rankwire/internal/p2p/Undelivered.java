package io.rankwire.internal.p2p;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The sends that have failed without the program's knowing, which make its close fail. A program that has been given an
 * error about a peer knows of that peer's.
 */
public final class Undelivered {
    private static final int MAX_PEERS_NAMED = 3;

    private final MessageEngine engine;
    private final NavigableMap<Integer, Tally> byPeer = new TreeMap<>();
    /** The peers that have left, as the program has been told. */
    private final BitSet knownLost = new BitSet(0);

    /** The peers that another rank has lost. This one may notice later than its program is told. */
    private final BitSet lostElsewhere = new BitSet(0);

    private final BitSet unconfirmed = new BitSet(0);
    /** One cut link loses several peers, and an error names one. So any death that is reported covers what is only in doubt. */
    private boolean knowsOfADeath;

    /** How each receiver had left when a send to it failed. */
    private final Map<Integer, String> departures = new HashMap<>(0);

    Undelivered(MessageEngine engine) {
        this.engine = engine;
    }

    void add(Send send) {
        if (!knownLost.get(send.peer.rank)) {
            byPeer.computeIfAbsent(send.peer.rank, _ -> new Tally()).add(send::describe);
            departures.computeIfAbsent(send.peer.rank, peer -> engine.peers[peer].departure());
        }
    }

    /** Notes that a socket is given up with messages in it, whose sends have succeeded, and which may not have arrived. */
    void addUnconfirmed(Peer peer) {
        if (!knowsOfADeath && !knownLost.get(peer.rank)) {
            unconfirmed.set(peer.rank);
        }
    }

    public void onLostElsewhere(int peer) {
        lostElsewhere.set(peer);
    }

    public void onReported(int peer) {
        byPeer.remove(peer);
        unconfirmed.clear(peer);
        boolean departed = engine.peers[peer].departure() != null;
        if (departed ? engine.peers[peer].hasDied() : lostElsewhere.get(peer)) {
            knowsOfADeath = true;
            unconfirmed.clear();
        }
        knownLost.set(peer, departed || lostElsewhere.get(peer));
    }

    /** Returns the error for all that is noted, if anything is, and forgets it. */
    public @Nullable Failure drain(@Nullable Failure cause) {
        if (byPeer.isEmpty() && unconfirmed.isEmpty()) {
            return null;
        }
        int first = byPeer.isEmpty() ? unconfirmed.nextSetBit(0) : byPeer.firstKey();
        String what = byPeer.isEmpty()
                ? "its last messages to "
                        + Words.ranks(unconfirmed.stream().boxed().toList()) + " unconfirmed"
                : Words.count(byPeer.values().stream().mapToLong(Tally::count).sum(), "sent message")
                        + " never received: "
                        + byPeer.values().stream()
                                .limit(MAX_PEERS_NAMED)
                                .map(Tally::drain)
                                .collect(Collectors.joining("; "));
        String advice = byPeer.isEmpty()
                ? "Check whether that rank has finished its work"
                : "Receive every message, or await its request to handle the error";
        byPeer.clear();
        unconfirmed.clear();
        String message = engine.progress.who() + " closed with " + what + ". ";
        if (cause != null) {
            message += cause instanceof Failure.Timeout
                    ? "It waited " + Words.duration(engine.progress.timeoutNanos)
                            + "; receive every message, or if the receiver is only slow, raise the timeout (RANKWIRE_TIMEOUT)"
                    : "It was interrupted while it waited";
            return cause instanceof Failure.Timeout ? new Failure.Timeout(message) : new Failure.Interrupted(message);
        }
        String departure = departures.getOrDefault(first, engine.peers[first].departure());
        return new Failure.PeerLost(
                first, message + (departure == null ? "" : "Rank " + first + " " + departure + ". ") + advice);
    }
}
