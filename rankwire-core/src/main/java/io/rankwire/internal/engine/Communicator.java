package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A group as its engine knows it: who is in it, and who has left. Its public methods are for any thread. */
public final class Communicator {
    private static final int MAX_RANKS_IN_LABEL = 8;

    /** A death that no {@code ANY_SOURCE} receive has reported yet, and how many messages had arrived before it. */
    private record Death(Peer peer, long arrivals) {}

    final Engine engine;
    final Context context;
    final Collectives collectives = new Collectives(this);

    private final int[] worldRanks;
    private final int[] groupRanks;
    private final int rank;
    private final String label;
    private final Map<List<Integer>, Integer> subgroupsMade = new HashMap<>();
    private final ArrayDeque<Death> unreportedDeaths = new ArrayDeque<>(0);

    /** How many other members have not left, and the last one that did. */
    private int remaining;

    private @Nullable Peer lastLeaver;
    private final BitSet left = new BitSet(0);

    /** How many of the engine's {@link PostedReceives} are this group's. Leaving a group with none needs no search. */
    int postedReceives;

    volatile boolean closed;

    Communicator(Engine engine, Context context, int[] worldRanks) {
        this.engine = engine;
        this.context = context;
        this.worldRanks = worldRanks;
        this.groupRanks = new int[engine.peers.length];
        Arrays.fill(groupRanks, -1);
        for (int i = 0; i < worldRanks.length; i++) {
            groupRanks[worldRanks[i]] = i;
        }
        this.rank = groupRanks[engine.rank];
        this.remaining = worldRanks.length - 1;
        this.label = isWorld() ? "the world" : label(worldRanks);
    }

    private static String label(int[] worldRanks) {
        String more = worldRanks.length > MAX_RANKS_IN_LABEL ? ",... of " + worldRanks.length + "]" : "]";
        return Arrays.stream(worldRanks)
                .limit(MAX_RANKS_IN_LABEL)
                .mapToObj(Integer::toString)
                .collect(Collectors.joining(",", "group [", more));
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return worldRanks.length;
    }

    public int worldRank(int groupRank) {
        return worldRanks[groupRank];
    }

    /** Returns a world rank's rank in this group, or -1. */
    int rankOf(int worldRank) {
        return groupRanks[worldRank];
    }

    /** Returns a number that names this group on all its members. */
    public long id() {
        return context.id;
    }

    /** Returns the role of the current thread, which is inside a collective call. */
    public ThreadRole callersRole() {
        return collectives.role;
    }

    public boolean isWorld() {
        return context.id == Context.WORLD;
    }

    /** Returns {@code the world}, or text such as {@code group [2,3]} that lists world ranks. */
    public String label() {
        return label;
    }

    /** Returns this rank's name, to start an error. */
    public String who() {
        return "rank " + engine.rank;
    }

    /** Returns what to put after a call to say which group it is on. */
    public String suffix() {
        return isWorld() ? "" : " in " + label;
    }

    public void checkOpen() {
        if (closed) {
            throw closedError();
        }
    }

    IllegalStateException closedError() {
        Throwable cause = engine.abortCause;
        return cause == null
                ? new IllegalStateException(who() + ": " + label + " is closed")
                : new IllegalStateException(who() + ": the world was aborted: " + cause, cause);
    }

    /** Makes a subgroup of distinct ranks of this group, if this rank is among them. */
    public Optional<Communicator> subgroup(int[] ranks) {
        engine.enter();
        try {
            checkOpen();
            List<Integer> key = Arrays.stream(ranks).boxed().toList();
            return key.contains(rank)
                    ? Optional.of(open(ranks, subgroupsMade.merge(key, 1, Integer::sum)))
                    : Optional.empty();
        } finally {
            engine.unlock();
        }
    }

    /** Makes the subgroup on which a collective of this group has had its ranks agree. This rank is among them. */
    public Communicator subgroup(int[] ranks, Collective agreement) {
        engine.enter();
        try {
            checkOpen();
            // Negative, so that it is no call of newGroup.
            return open(ranks, -2 * agreement.number - (agreement.survivesLosses() ? 1 : 0));
        } finally {
            engine.unlock();
        }
    }

    private Communicator open(int[] ranks, long occurrence) {
        long id = Context.derive(context.id, ranks, occurrence);
        return engine.groups.open(id, Arrays.stream(ranks).map(this::worldRank).toArray());
    }

    /** Returns a number that is equal for members on one host, and the same on every rank. */
    public int host(int groupRank) {
        return engine.hosts[worldRanks[groupRank]];
    }

    /** Returns whether this rank reaches any member through a socket. */
    public boolean usesSockets() {
        return Arrays.stream(worldRanks).anyMatch(member -> engine.peers[member].link.isBuffered());
    }

    /** Returns whether all members are on this host, and this rank can reach their shared heaps. */
    public boolean isMapped() {
        for (int member : worldRanks) {
            if (engine.peers[member].link.peerHeap() == null || engine.hosts[member] != engine.hosts[engine.rank]) {
                return false;
            }
        }
        return true;
    }

    /** Returns the largest payload of a note. */
    public int noteLimit() {
        int limit = Integer.MAX_VALUE;
        for (int member : worldRanks) {
            limit = member == engine.rank ? limit : Math.min(limit, engine.peers[member].link.payloadLimit());
        }
        return limit;
    }

    /** Closes a subgroup. What it has sent is still delivered. */
    public void closeSubgroup() {
        engine.enter();
        try {
            engine.groups.close(this);
        } finally {
            engine.unlock();
        }
    }

    /** Returns whether a member will neither send nor receive again in this group. */
    boolean hasLeft(Peer peer) {
        return lastLeaver != null && left.get(peer.rank);
    }

    boolean haveAllOthersLeft() {
        return remaining == 0;
    }

    /** Returns a member that has left, if one has. */
    @Nullable
    Peer anyLeaver() {
        return lastLeaver;
    }

    void addRemainingMembers(BitSet ranks) {
        for (int member : worldRanks) {
            if (!left.get(member)) {
                ranks.set(member);
            }
        }
    }

    /** Fails what needed a member that has just left. The list has this group's unmatched receives. */
    void onLeft(Peer peer, List<Receive> waiting) {
        if (rankOf(peer.rank) < 0 || peer.rank == engine.rank || left.get(peer.rank)) {
            return;
        }
        left.set(peer.rank);
        remaining--;
        lastLeaver = lastLeaver != null && lastLeaver.died ? lastLeaver : peer;
        boolean reported = false;
        for (Receive receive : waiting) {
            boolean doomed = receive.peer == Receive.ANY ? peer.died || isAlone() : receive.peer == peer.rank;
            if (doomed && engine.posted.remove(receive)) {
                reported |= receive.peer == Receive.ANY;
                receive.fail(lost(receive, peer));
            }
        }
        collectives.onLeft();
        if (peer.died) {
            collectives.onDeath(peer);
            if (!reported) {
                unreportedDeaths.addLast(new Death(peer, engine.unmatched.arrivals));
            }
        }
    }

    /**
     * Returns the member whose leaving fails a new receive, if one does. A wildcard meets a death in its turn: after the
     * messages that arrived before it, and once.
     */
    @Nullable
    Peer obstacle(int source, @Nullable Arrival available) {
        if (lastLeaver == null) {
            return null;
        }
        if (source != Receive.ANY) {
            return available == null && left.get(source) ? engine.peers[source] : null;
        }
        Death death = unreportedDeaths.peekFirst();
        if (death != null && (available == null || available.order > death.arrivals)) {
            return unreportedDeaths.removeFirst().peer;
        }
        return available == null && isAlone() ? lastLeaver : null;
    }

    /** Returns whether nothing more can arrive. While a message to itself is in its link, that is decided later. */
    private boolean isAlone() {
        if (remaining > 0) {
            return false;
        }
        Peer self = engine.peers[engine.rank];
        boolean selfSent = self.outbox.wantsRoom() || self.outbox.messagesSent > self.inbox.messagesReceived;
        engine.groups.wildcardsSpared |= selfSent;
        return !selfSent;
    }

    /** Fails the wildcards that were spared for the sake of this rank's own messages, once those have arrived. */
    void failSparedWildcards() {
        Peer leaver = lastLeaver;
        if (leaver != null && isAlone()) {
            engine.posted.failAll(
                    receive -> receive.peer == Receive.ANY && receive.group.equals(this),
                    receive -> lost(receive, leaver));
        }
    }

    /** Says who a peer is and how it left, such as {@code rank 2 closed its world}. */
    String fate(Peer peer) {
        String name = "rank " + rankOf(peer.rank) + (isWorld() ? "" : " (world rank " + peer.rank + ")");
        boolean closedThis = peer.departure == null || context.leavers.get(peer.rank);
        return name + " " + (closedThis ? context.partings.getOrDefault(peer.rank, "closed " + label) : peer.departure);
    }

    Failure.PeerLost lost(Operation operation, Peer peer) {
        String hint = operation instanceof Receive receive && receive.matched == null
                ? Hints.nearMiss(receive).map(text -> ". Hint: " + text).orElse("")
                : "";
        return new Failure.PeerLost(rankOf(peer.rank), operation.subject() + " failed, because " + fate(peer) + hint);
    }
}
