package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.error.Failure;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A group as this rank knows it: who is in it, and who has left. Who is in it never changes, and needs no lock. */
public final class Communicator {
    private static final int MAX_RANKS_IN_LABEL = 8;

    /** A death that no {@code ANY_SOURCE} receive has reported yet, and how many messages had arrived before it. */
    private record Death(Peer peer, long arrivals) {}

    public final MessageEngine engine;

    final Context context;
    final OperationList<Receive> posted = new OperationList<>();

    private final int[] worldRanks;
    private final int[] groupRanks;
    private final int rank;
    private final String label;

    /** What {@link #duplicate} has called it or the group that it comes from, or empty. */
    private final String name;

    private final Map<List<Integer>, Integer> subgroupsMade = new HashMap<>();
    private final Map<String, Integer> duplicatesMade = new HashMap<>(0);
    private final ArrayDeque<Death> unreportedDeaths = new ArrayDeque<>(0);
    private final BitSet left = new BitSet(0);
    /** How many other members have not left, and the last one that did. */
    private int remaining;

    private @Nullable Peer lastLeaver;
    private boolean wildcardsSpared;

    volatile boolean closed;
    volatile long timeoutNanos;

    Communicator(MessageEngine engine, Context context, int[] worldRanks, String name) {
        this.engine = engine;
        this.context = context;
        this.timeoutNanos = engine.progress.timeoutNanos;
        this.worldRanks = worldRanks;
        this.groupRanks = new int[engine.peers.length];
        Arrays.fill(groupRanks, -1);
        for (int i = 0; i < worldRanks.length; i++) {
            groupRanks[worldRanks[i]] = i;
        }
        this.rank = groupRanks[engine.rank];
        this.remaining = worldRanks.length - 1;
        this.name = name;
        this.label = isWorld() ? "the world" : engine.groups.distinguish(label(name, worldRanks));
    }

    private static String label(String name, int[] worldRanks) {
        String more = worldRanks.length > MAX_RANKS_IN_LABEL ? ",... of " + worldRanks.length + "]" : "]";
        return Arrays.stream(worldRanks)
                .limit(MAX_RANKS_IN_LABEL)
                .mapToObj(Integer::toString)
                .collect(Collectors.joining(",", name.isEmpty() ? "group [" : "group \"" + name + "\" [", more));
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

    public Peer member(int groupRank) {
        return engine.peers[worldRanks[groupRank]];
    }

    /** Returns a world rank's rank in this group, or -1. */
    public int rankOf(int worldRank) {
        return groupRanks[worldRank];
    }

    /** Returns a number that is equal for members on one host, and the same on every rank. */
    public int host(int groupRank) {
        return engine.hosts[worldRanks[groupRank]];
    }

    /** Returns a number that names this group on all its members. */
    public long id() {
        return context.id;
    }

    public GroupListener listener() {
        return context.listener;
    }

    public boolean isWorld() {
        return context.id == Contexts.WORLD;
    }

    /** Returns {@code the world}, or text such as {@code group "left" [2,3]} that lists world ranks. */
    public String label() {
        return label;
    }

    /** Returns this rank's name, to start an error. */
    public String who() {
        return engine.progress.who();
    }

    /** Returns what to put after a call to say which group it is on. */
    public String suffix() {
        return isWorld() ? "" : " in " + label;
    }

    /** Gives the waits on its operations another limit than the world's. */
    public void setTimeout(long nanos) {
        timeoutNanos = nanos;
    }

    public boolean isClosed() {
        return closed;
    }

    public void checkOpen() {
        if (closed) {
            throw closedError();
        }
    }

    IllegalStateException closedError() {
        Throwable cause = engine.progress.abortCause();
        return cause == null
                ? new IllegalStateException(who() + ": " + label + " is closed")
                : new IllegalStateException(
                        who() + ": the world was aborted: " + cause,
                        cause instanceof Failure ? cause.getCause() : cause);
    }

    /** Takes the lock to make a subgroup of distinct ranks of this group, if this rank is among them. */
    public Optional<Communicator> subgroup(int[] ranks) {
        List<Integer> key = Arrays.stream(ranks).boxed().toList();
        return engine.progress.call(() -> {
            checkOpen();
            return key.contains(rank)
                    ? Optional.of(open(ranks, subgroupsMade.merge(key, 1, Integer::sum)))
                    : Optional.empty();
        });
    }

    /** Takes the lock to make the subgroup on which the members have agreed, in a collective that a positive number names. */
    public Communicator subgroup(int[] ranks, long agreement) {
        return engine.progress.call(() -> {
            checkOpen();
            // Negative, so that it is no call of newGroup.
            return open(ranks, -agreement);
        });
    }

    /** Takes the lock to make a group of the same ranks. It goes by its name, so the members need not make theirs in one order. */
    public Communicator duplicate(String own) {
        // No list of ranks starts with -1.
        int[] key = IntStream.concat(IntStream.of(-1), own.chars()).toArray();
        return engine.progress.call(() -> {
            checkOpen();
            long id = Contexts.derive(context.id, key, duplicatesMade.merge(own, 1, Integer::sum));
            return engine.groups.open(id, worldRanks, name.isEmpty() ? own : name + "/" + own);
        });
    }

    private Communicator open(int[] ranks, long occurrence) {
        long id = Contexts.derive(context.id, ranks, occurrence);
        return engine.groups.open(id, Arrays.stream(ranks).map(this::worldRank).toArray(), name);
    }

    /** Takes the lock to close a subgroup. What it has sent is still delivered. */
    public void closeSubgroup() {
        engine.progress.run(() -> engine.groups.close(this, ""));
    }

    /** Takes the lock to have a subgroup closed once the program can no longer reach an object, and nothing is pending. */
    public void closeWhenUnreachable(Object handle) {
        engine.progress.run(() -> engine.groups.dropped.watch(handle, this));
    }

    /** Returns whether a member will neither send nor receive again in this group. */
    public boolean hasLeft(Peer peer) {
        return lastLeaver != null && left.get(peer.rank);
    }

    /** Returns whether a member is known to take no further part in this group, or in one that shrinks from it. */
    public boolean hasRetired(Peer peer) {
        return hasLeft(peer) && (!peer.mayGoOn() || context.leavers.get(peer.rank));
    }

    boolean haveAllOthersLeft() {
        return remaining == 0;
    }

    /** Returns a member that has left, if one has. */
    public @Nullable Peer anyLeaver() {
        return lastLeaver;
    }

    void addRemainingMembers(BitSet ranks) {
        for (int member : worldRanks) {
            if (!left.get(member)) {
                ranks.set(member);
            }
        }
    }

    /** Fails what needed a member that has just left. */
    void onLeft(Peer peer) {
        if (rankOf(peer.rank) < 0 || peer.rank == engine.rank || left.get(peer.rank)) {
            return;
        }
        left.set(peer.rank);
        remaining--;
        lastLeaver = lastLeaver != null && lastLeaver.hasDied() ? lastLeaver : peer;
        boolean reported = posted.toList().stream().anyMatch(receive -> receive.source == Receive.ANY);
        engine.posted.failAll(
                this,
                receive -> receive.source == Receive.ANY ? peer.hasDied() || isAlone() : receive.source == peer.rank,
                receive -> lost(receive, peer));
        context.listener.onMemberLeft(peer);
        if (peer.hasDied() && !reported) {
            unreportedDeaths.addLast(new Death(peer, engine.unexpected.arrivals));
        }
    }

    /**
     * Returns the member whose leaving fails a new receive, if one does. A wildcard meets a death in its turn: after the
     * messages that arrived before it, and once.
     */
    @Nullable
    Peer obstacle(int source, @Nullable Arrival available) {
        return lastLeaver == null ? null : leaverInTheWay(source, available);
    }

    private @Nullable Peer leaverInTheWay(int source, @Nullable Arrival available) {
        if (source != Receive.ANY) {
            return available == null && left.get(source) ? engine.peers[source] : null;
        }
        Death death = unreportedDeaths.peekFirst();
        if (death != null && (available == null || available.order > death.arrivals)) {
            return unreportedDeaths.removeFirst().peer;
        }
        return available == null && isAlone() ? lastLeaver : null;
    }

    /** Returns whether nothing more can arrive. While a message to itself is on its way, that is decided at a later tick. */
    private boolean isAlone() {
        if (remaining > 0) {
            return false;
        }
        Peer self = engine.peers[engine.rank];
        boolean selfSent = self.outbox.wantsRoom() || self.outbox.messagesSent() > self.inbox.messagesReceived;
        if (selfSent && !wildcardsSpared) {
            wildcardsSpared = true;
            engine.progress.after(0, this::failSparedWildcards);
        }
        return !selfSent;
    }

    /** Returns whether its wildcards will match or fail without any peer's doing, and so are part of no deadlock. */
    boolean hasSparedWildcards() {
        return wildcardsSpared;
    }

    private void failSparedWildcards() {
        wildcardsSpared = false;
        Peer leaver = Objects.requireNonNull(lastLeaver);
        if (isAlone()) {
            engine.posted.failAll(this, receive -> receive.source == Receive.ANY, receive -> lost(receive, leaver));
        }
    }

    /** Says who a peer is and how it left, such as {@code rank 2 closed its world}. */
    public String fate(Peer peer) {
        String name = "rank " + rankOf(peer.rank) + (isWorld() ? "" : " (world rank " + peer.rank + ")");
        boolean closedThis = peer.departure() == null || context.leavers.get(peer.rank);
        return name + " "
                + (closedThis ? context.partings.getOrDefault(peer.rank, "closed " + label) : peer.departure());
    }

    /** Returns the failure of an operation that needs a member which has left. */
    public Failure lost(Operation operation, Peer peer) {
        String hint = operation instanceof Receive receive && !receive.isMatched
                ? Hints.nearMiss(receive).map(text -> ". Hint: " + text).orElse("")
                : "";
        return new Failure.PeerLost(rankOf(peer.rank), operation.subject() + " failed, because " + fate(peer) + hint);
    }
}
