package io.rankwire.internal.simulator;

import static io.rankwire.internal.p2p.Receive.ANY;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** The model of matching at one rank: two lists, searched from the front. It is told when things arrive, and no more. */
final class Mailbox {
    /** Messages to this rank that have been posted and have not arrived, in the order posted. */
    final List<Call> coming = new ArrayList<>();

    private final Script script;
    private final int rank;
    private final List<Call> posted = new ArrayList<>();
    /** The unmatched messages, and among them the deaths that the next wildcard has to report. */
    private final List<Call> held = new ArrayList<>();

    private final List<Call> offers = new ArrayList<>();
    /** For each group, a bit for each member that this rank knows to have left. */
    private final int[] left;

    private int openedGroups = 1;
    private int closedGroups;
    private int dead;

    Mailbox(Script script, int rank) {
        this.script = script;
        this.rank = rank;
        this.left = new int[script.groups().size()];
    }

    void post(Call receive) {
        Call item =
                first(held, each -> isDeath(each) ? isWildcardIn(each.step.group(), receive) : receive.accepts(each));
        if (item == null) {
            posted.add(receive);
        } else if (isDeath(item)) {
            receive.doomed = true;
            held.remove(item);
        } else {
            pair(receive, item);
            if (!receive.step.isProbe()) {
                held.remove(item);
            }
        }
    }

    private static Call first(List<Call> calls, Predicate<Call> test) {
        return calls.stream().filter(test).findFirst().orElse(null);
    }

    private static boolean isWildcardIn(int group, Call receive) {
        return receive.step.group() == group && receive.step.peer() == ANY;
    }

    /** Returns whether the receive was still unmatched. */
    boolean withdraw(Call receive) {
        return posted.remove(receive);
    }

    private static void pair(Call receive, Call send) {
        receive.match = send;
        send.match = receive.step.isProbe() ? null : receive;
    }

    private static boolean isDeath(Call item) {
        return item.step.kind() == Step.Kind.ABORT;
    }

    /** Returns the oldest message from a rank that has, or has not, gone into the link. */
    Call next(int from, boolean written) {
        for (Call send : coming) {
            if (send.rank == from && send.written == written && (written || !send.hasFailed())) {
                return send;
            }
        }
        throw new AssertionError("rank " + from + " sent rank " + rank + " a message that nobody posted");
    }

    void onEnvelope(Call send) {
        coming.remove(send);
        send.arrived = true;
        if (!send.delivered) {
            offers.add(send);
        }
        if (hasClosed(send.step.group())) {
            return;
        }
        Call receive = first(posted, each -> !each.step.isProbe() && each.accepts(send));
        if (receive != null) {
            pair(receive, send);
            posted.remove(receive);
        } else {
            held.add(send);
            take(probe -> probe.accepts(send)).forEach(probe -> pair(probe, send));
        }
    }

    void onPayload(int from, long transfer) {
        for (Call send : offers) {
            send.delivered |= send.rank == from && send.number == transfer;
        }
    }

    void onTakenBack(int from, long transfer) {
        held.removeIf(send -> !isDeath(send) && send.rank == from && send.number == transfer && !send.delivered);
    }

    void onLeft(int group, int peer) {
        left[group] |= peer == rank ? 0 : 1 << peer;
    }

    void onDeparted(int peer) {
        for (int group = 0; group < left.length; group++) {
            onLeft(group, peer);
        }
    }

    /** Loses the peer's messages that were still at the peer. The test says which of the doubtful ones were saved. */
    void onLinkClosed(int peer, Predicate<Call> saved) {
        for (Call send : held) {
            send.delivered |= !isDeath(send) && send.rank == peer && saved.test(send);
        }
        held.removeIf(send -> !isDeath(send) && send.rank == peer && !send.delivered);
        if (!knowsLeft(0, peer)) {
            dead |= 1 << peer;
            for (int group = 0; group < left.length; group++) {
                if ((openedGroups >> group & 1) != 0 && !knowsLeft(group, peer)) {
                    reportDeath(group, peer);
                }
            }
        }
        onDeparted(peer);
    }

    private void reportDeath(int group, int peer) {
        if ((script.members(group) >> peer & 1) != 0) {
            List<Call> wildcards = take(receive -> isWildcardIn(group, receive));
            wildcards.forEach(receive -> receive.doomed = true);
            if (wildcards.isEmpty()) {
                held.add(new Call(peer, Step.of(Step.Kind.ABORT, group, 0)));
            }
        }
    }

    void open(int group) {
        openedGroups |= 1 << group;
        for (int peer : script.groups().get(group)) {
            if (knowsDead(peer)) {
                reportDeath(group, peer);
            }
        }
    }

    /** Closes a group, or with the world all of them. */
    void close(int group) {
        closedGroups |= group == 0 ? -1 : 1 << group;
        take(receive -> hasClosed(receive.step.group())).forEach(receive -> receive.cancelled = true);
        held.removeIf(item -> hasClosed(item.step.group()));
    }

    private List<Call> take(Predicate<Call> test) {
        List<Call> taken = new ArrayList<>();
        posted.removeIf(receive -> test.test(receive) && taken.add(receive));
        return taken;
    }

    boolean hasClosed(int group) {
        return (closedGroups >> group & 1) != 0;
    }

    boolean knowsLeft(int group, int peer) {
        return (left[group] >> peer & 1) != 0;
    }

    boolean knowsDead(int peer) {
        return (dead >> peer & 1) != 0;
    }

    /** Returns a bit for each member, this rank included, that is not known to have left. */
    int remaining(int group) {
        return script.members(group) & ~left[group];
    }

    boolean isUnmatched(Call receive) {
        return posted.contains(receive);
    }

    boolean holds(Call send) {
        return held.contains(send);
    }

    boolean isAnswerComing(Call receive) {
        for (Call send : coming) {
            boolean reachable = !knowsLeft(send.step.group(), send.rank);
            if (reachable && receive.accepts(send) && send.operation != null && !send.hasFailed()) {
                return true;
            }
        }
        return false;
    }

    /** Returns whether every other rank that an unmatched receive could hear from has left. */
    boolean isHopeless(Call receive) {
        int group = receive.step.group();
        if (receive.step.peer() != ANY) {
            return knowsLeft(group, receive.step.peer());
        }
        return remaining(group) == 1 << rank && script.members(group) != 1 << rank && !isAnswerComing(receive);
    }

    /** Returns the cost of the unmatched messages: of those whose bytes are here, or of all. */
    long heldBytes(boolean onlyDelivered) {
        long bytes = 0;
        for (Call item : held) {
            bytes += !isDeath(item) && (item.delivered || !onlyDelivered) ? item.cost() : 0;
        }
        return bytes;
    }
}
