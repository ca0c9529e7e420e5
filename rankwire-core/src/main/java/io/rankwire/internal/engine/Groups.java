package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.transport.ProtocolViolation;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A rank's groups: opens and closes them, and tells each of the members that leave it. */
final class Groups {
    final Communicator world;
    /** Whether a wildcard may be waiting in a group that all other members have left. */
    boolean wildcardsSpared;

    private final Engine engine;
    private final Map<Long, Context> contexts = new LinkedHashMap<>();
    private final Tally neverReceived = new Tally();
    private boolean anyClosed;

    Groups(Engine engine) {
        this.engine = engine;
        Context context = context(Context.WORLD);
        world = new Communicator(
                engine, context, IntStream.range(0, engine.peers.length).toArray());
        context.group = world;
    }

    private Context context(long id) {
        return contexts.computeIfAbsent(id, Context::new);
    }

    Communicator open(long id, int[] worldRanks) {
        Context context = context(id);
        Communicator group = new Communicator(engine, context, worldRanks);
        context.group = group;
        for (int member : worldRanks) {
            if (engine.peers[member].departure != null || context.leavers.get(member)) {
                group.onLeft(engine.peers[member], List.of());
            }
        }
        return group;
    }

    List<Communicator> all() {
        List<Communicator> groups = new ArrayList<>();
        for (Context context : contexts.values()) {
            if (context.group != null) {
                groups.add(context.group);
            }
        }
        return groups;
    }

    String label(long id) {
        Context context = contexts.get(id);
        return context == null || context.group == null
                ? "a group that rank " + engine.rank + " has not made"
                : context.group.label();
    }

    long collectivesStarted(long id) {
        Communicator group = context(id).group;
        return group == null ? 0 : group.collectives.calls;
    }

    /** Notes that a peer has left one group, and how if it did not simply close it. */
    void onLeft(long id, Peer peer, @Nullable String how) {
        Context context = context(id);
        if (how != null) {
            context.partings.put(peer.rank, how);
        }
        context.leavers.set(peer.rank);
        if (context.group != null) {
            context.group.onLeft(peer, engine.posted.of(context.group));
            forgetIfOver(context.group);
        }
    }

    void onDeparted(Peer peer) {
        Map<Communicator, List<Receive>> waiting =
                engine.posted.select(receive -> receive.peer == peer.rank || receive.peer == Receive.ANY).stream()
                        .collect(Collectors.groupingBy(receive -> receive.group));
        for (Communicator group : all()) {
            group.onLeft(peer, waiting.getOrDefault(group, List.of()));
        }
    }

    void onRevoke(long id, long fromCall, int lostRank, String reason) {
        if (lostRank < -1 || lostRank >= engine.peers.length) {
            throw new ProtocolViolation("the loss of rank " + lostRank + ", which does not exist");
        }
        Context context = context(id);
        Context.Revocation revocation = new Context.Revocation(fromCall, lostRank, reason);
        if (context.group != null) {
            context.group.collectives.revoke(revocation);
        } else {
            record(context, revocation);
        }
    }

    /** Keeps a context's earliest revocation, whether or not its group exists yet. Returns whether this one is news. */
    boolean record(Context context, Context.Revocation revocation) {
        Context.Revocation known = context.revocation;
        if (known != null && known.fromCall() <= revocation.fromCall()) {
            return false;
        }
        context.revocation = revocation;
        if (revocation.lostRank() >= 0) {
            engine.undelivered.onLostElsewhere(revocation.lostRank());
        }
        return true;
    }

    void tick(long nowNanos) {
        if (wildcardsSpared) {
            wildcardsSpared = false;
            all().forEach(Communicator::failSparedWildcards);
        }
        if (world.anyLeaver() != null) {
            all().forEach(group -> group.collectives.tick(nowNanos));
        }
        if (engine.closing == null) {
            warnOfNeverReceived();
        }
    }

    /** Returns whether a message is for a group that this rank has closed. */
    boolean refuses(long messageContext) {
        if (!anyClosed) {
            return false;
        }
        Context context = contexts.get(Context.groupOf(messageContext));
        return world.closed || (context != null && context.group != null && context.group.closed);
    }

    void noteNeverReceived(Envelope envelope) {
        if (!Context.isCollective(envelope.context()) && engine.abortCause == null) {
            neverReceived.add(() -> "from rank " + envelope.peer().rank + " (" + envelope.describe() + ")");
        }
    }

    void warnOfNeverReceived() {
        if (neverReceived.count() > 0) {
            engine.warn(world.who() + " closed with " + Words.count(neverReceived.count(), "message")
                    + " never received: " + neverReceived.drain());
        }
    }

    /** Closes a subgroup. */
    void close(Communicator group) {
        if (group.closed) {
            return;
        }
        shut("closed " + group.label(), List.of(group), receive -> receive.group.equals(group));
        for (int member = 0; member < group.size(); member++) {
            // To itself too, so that its own messages in the link are refused before the group is forgotten.
            engine.peers[group.worldRank(member)].outbox.control(Frame.LAST, group.context.id, 0, "");
        }
        engine.unmatched.discardAll(envelope -> Context.groupOf(envelope.context()) == group.context.id);
        engine.notes.discardAll(context -> Context.groupOf(context) == group.context.id);
        warnOfNeverReceived();
    }

    /** Closes every group, and announces the rank's last message. */
    void closeWorld(String how) {
        shut(how, all(), _ -> true);
        for (Peer peer : engine.peers) {
            peer.outbox.control(Frame.LAST, Context.WORLD, 0, how);
        }
        engine.unmatched.discardAll(_ -> true);
        engine.notes.discardAll(_ -> true);
    }

    private void shut(String how, List<Communicator> groups, Predicate<Receive> theirs) {
        Tally neverMatched = new Tally();
        Reason cancelled = operation -> {
            neverMatched.add(operation::describe);
            return new Failure.Cancelled(operation.subject() + " was cancelled, because its group was closed");
        };
        anyClosed = true;
        for (Communicator group : groups) {
            group.collectives.leave(how, cancelled);
        }
        if (groups.stream().anyMatch(group -> group.postedReceives > 0)) {
            engine.posted.failAll(theirs, cancelled);
        }
        if (neverMatched.count() > 0) {
            engine.warn(world.who() + " closed with " + Words.count(neverMatched.count(), "receive")
                    + " never matched: " + neverMatched.drain());
        }
    }

    /** Closes every group for an abort. */
    void closeAll(String how, Reason failure) {
        anyClosed = true;
        for (Communicator group : all()) {
            group.collectives.leave(how, failure);
        }
    }

    private void forgetIfOver(Communicator group) {
        if (group.context.leavers.get(engine.rank) && group.haveAllOthersLeft()) {
            contexts.remove(group.context.id);
        }
    }
}
