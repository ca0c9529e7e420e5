package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Envelope;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A rank's groups: opens and closes them, and tells each of the members that leave it. */
public final class Groups {
    public final Communicator world;
    final DroppedGroups dropped = new DroppedGroups();

    private final MessageEngine engine;
    private final Supplier<? extends GroupListener> listeners;
    private final Map<Long, Context> contexts = new LinkedHashMap<>();
    private final Map<String, Integer> labelsGiven = new HashMap<>(0);
    private final Tally neverReceived = new Tally();
    /** A lookup would box the identity, and the next is mostly for the same group. */
    private Context last;

    private boolean anyClosed;
    private boolean closing;

    Groups(MessageEngine engine, Supplier<? extends GroupListener> listeners) {
        this.engine = engine;
        this.listeners = listeners;
        this.last = new Context(Contexts.WORLD, listeners.get());
        contexts.put(Contexts.WORLD, last);
        this.world =
                open(Contexts.WORLD, IntStream.range(0, engine.peers.length).toArray(), "");
    }

    private Context context(long id) {
        if (last.id != id) {
            last = contexts.computeIfAbsent(id, _ -> new Context(id, listeners.get()));
        }
        return last;
    }

    GroupListener listener(long id) {
        return context(id).listener;
    }

    /** Returns a label for a new group, with a number if an earlier one had it. */
    String distinguish(String label) {
        int occurrence = labelsGiven.merge(label, 1, Integer::sum);
        return occurrence == 1 ? label : label + " #" + occurrence;
    }

    Communicator open(long id, int[] worldRanks, String name) {
        Context context = context(id);
        Communicator group = new Communicator(engine, context, worldRanks, name);
        context.group = group;
        context.listener.onOpened(group);
        for (int member : worldRanks) {
            if (engine.peers[member].departure() != null || context.leavers.get(member)) {
                group.onLeft(engine.peers[member]);
            }
        }
        return group;
    }

    /** Returns the groups that this rank has made, and that some member has yet to close. */
    public List<Communicator> all() {
        return contexts.values().stream()
                .flatMap(context -> Stream.ofNullable(context.group))
                .toList();
    }

    String label(long id) {
        Context context = contexts.get(id);
        return context == null || context.group == null
                ? "a group that rank " + engine.rank + " has not made"
                : context.group.label();
    }

    /** Returns text such as {@code tag 3, float32[2], group [0,1]}. */
    public String describe(Envelope envelope) {
        long group = Contexts.groupOf(envelope.context());
        return "tag " + envelope.tag() + ", " + envelope.tensor()
                + (group == Contexts.WORLD ? "" : ", " + label(group));
    }

    /** Notes that a peer has left one group, and how unless it simply closed it. */
    void onLeft(long id, Peer peer, String how) {
        Context context = context(id);
        if (!how.isEmpty()) {
            context.partings.put(peer.rank, how);
        }
        context.leavers.set(peer.rank);
        if (context.group != null) {
            context.group.onLeft(peer);
            forgetIfOver(context.group);
        }
    }

    void onDeparted(Peer peer) {
        for (Communicator group : all()) {
            group.onLeft(peer);
            forgetIfOver(group);
        }
    }

    private void forgetIfOver(Communicator group) {
        if (group.context.leavers.get(engine.rank) && group.haveAllOthersLeft() && !group.isWorld()) {
            contexts.remove(group.id());
            last = world.context;
        }
    }

    public void tick() {
        // A rank that sleeps in a wait may be in a deadlock, and its report is worth more than the loss of a group.
        if (!closing && engine.progress.waits.sleeping().isEmpty()) {
            dropped.closeIdle();
        }
        if (!closing) {
            warnOfNeverReceived();
        }
    }

    /** Returns whether a message is for a group that this rank has closed. */
    boolean refuses(long messageContext) {
        if (!anyClosed) {
            return false;
        }
        Context context = contexts.get(Contexts.groupOf(messageContext));
        return world.closed || (context != null && context.group != null && context.group.closed);
    }

    void noteNeverReceived(Envelope envelope) {
        if (!Contexts.isCollective(envelope.context()) && engine.progress.abortCause() == null) {
            neverReceived.add(() -> "from rank " + envelope.source() + " (" + describe(envelope) + ")");
        }
    }

    public void warnOfNeverReceived() {
        warn(neverReceived, "message", "received");
    }

    private void warn(Tally tally, String noun, String verb) {
        if (tally.count() > 0) {
            engine.progress.warn(world.who() + " closed with " + Words.count(tally.count(), noun) + " never " + verb
                    + ": " + tally.drain());
        }
    }

    /** Closes a subgroup. Its members are told how, unless the text is empty. */
    void close(Communicator group, String how) {
        if (group.closed) {
            return;
        }
        cancelAll(List.of(group), how.isEmpty() ? "closed " + group.label() : how);
        for (int member = 0; member < group.size(); member++) {
            // To itself too, so that its own messages on their way are refused before the group is forgotten.
            tellOfLeaving(group.member(member), group.id(), how);
        }
        engine.unexpected.discard(group.id());
        engine.unexpected.discard(Contexts.collectivesOf(group.id()));
        warnOfNeverReceived();
    }

    /** Closes every group, and announces the rank's last message. */
    public void closeWorld(String how) {
        closing = true;
        cancelAll(all(), how);
        for (Peer peer : engine.peers) {
            tellOfLeaving(peer, Contexts.WORLD, how);
        }
        engine.unexpected.discardAll();
    }

    /** Returns whether the world has begun to close. */
    public boolean isClosing() {
        return closing;
    }

    private static void tellOfLeaving(Peer peer, long group, String how) {
        if (!peer.isGone()) {
            peer.outbox.leave(group, how);
        }
    }

    private void cancelAll(List<Communicator> groups, String how) {
        Tally neverMatched = new Tally();
        shut(groups, how, operation -> {
            neverMatched.add(operation::describe);
            return new Failure.Cancelled(operation.subject() + " was cancelled, because its group was closed");
        });
        warn(neverMatched, "receive", "matched");
    }

    /** Closes every group for an abort. */
    void abort(String how, Reason reason) {
        shut(all(), how, reason);
    }

    private void shut(List<Communicator> groups, String how, Reason reason) {
        anyClosed = true;
        for (Communicator group : groups) {
            group.listener().onClosing(how, reason);
            group.closed = true;
            engine.posted.failAll(group, _ -> true, reason);
        }
    }
}
