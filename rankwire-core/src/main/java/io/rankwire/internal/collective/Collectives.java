package io.rankwire.internal.collective;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.kernel.Reducer;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.GroupListener;
import io.rankwire.internal.p2p.OperationList;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.p2p.Reason;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A group's collectives: numbers them, and fails them together on every rank when one cannot finish. */
public final class Collectives implements GroupListener {
    /** A rank may die right after it has done its part, so a pending collective gets a moment to finish without it. */
    private static final long GRACE_NANOS = 300_000_000;

    /**
     * Why the collectives fail from some call on.
     *
     * @param lostRank the world rank whose loss is the cause, or -1
     */
    public record Revocation(long fromCall, int lostRank, String reason) {}

    /** One for all of a rank's groups. */
    public final Reducer reducer;

    final OperationList<Collective> pending = new OperationList<>();
    final InlineTable inline;
    final SourceLines lines;
    long calls;
    long shrinks;
    /** That of the thread which is inside a call. */
    ThreadRole role = ThreadRole.NONE;

    private final InlineTable.Spares spares;
    /** Null until this rank makes the group. */
    private @Nullable Communicator opened;

    private @Nullable Revocation revocation;
    private @Nullable Peer dead;

    /** The loss for which a member has called {@code repair}. This rank may give a silent peer up seconds later. */
    private @Nullable String lossElsewhere;

    /** Why the group is closed, once it is. */
    private @Nullable Reason closing;

    private Collectives(InlineTable.Spares spares, Reducer reducer, SourceLines lines) {
        this.lines = lines;
        this.reducer = reducer;
        this.spares = spares;
        this.inline = new InlineTable(spares);
    }

    /** Returns what makes one for each of a rank's groups. */
    public static Supplier<Collectives> factory(SourceLines lines) {
        InlineTable.Spares spares = new InlineTable.Spares();
        Reducer reducer = new Reducer();
        return () -> new Collectives(spares, reducer, lines);
    }

    public static Collectives of(Communicator group) {
        return (Collectives) group.listener();
    }

    private Communicator group() {
        return Objects.requireNonNull(opened);
    }

    /** Returns those that are under way, oldest first. */
    public List<Collective> pending() {
        return pending.toList();
    }

    @Override
    public boolean isIdle() {
        return pending.isEmpty();
    }

    @Override
    public void onOpened(Communicator group) {
        opened = group;
    }

    /** Numbers a new collective, and returns its failure if it cannot run. */
    @Nullable
    Failure admit(Collective collective) {
        if (collective.isResumed && closing != null) {
            return closing.of(collective);
        }
        boolean shrinking = collective.survivesLosses();
        if (collective.numbersTaken > 0 && !collective.isResumed) {
            collective.number = shrinking ? ++shrinks : calls + 1;
            calls += shrinking ? 0 : collective.numbersTaken;
        }
        Failure refusal = shrinking || isSound() ? null : refusal(collective);
        if (refusal == null) {
            pending.add(collective);
        }
        return refusal;
    }

    /** Returns whether nothing has happened that could fail a collective. */
    boolean isSound() {
        return revocation == null && group().anyLeaver() == null;
    }

    private @Nullable Failure refusal(Collective collective) {
        if (revocation != null && revocation.fromCall <= collective.number) {
            return failure(collective, revocation);
        }
        Peer leaver = group().anyLeaver();
        if (leaver != null && !collective.mayOutliveMembers() && !collective.isResumed) {
            // Members that called before the leaver left may be waiting for this rank, and not for the leaver.
            Failure cause = group().lost(collective, leaver);
            announce(collective, cause);
            return cause;
        }
        if (dead != null) {
            failAfterGrace(dead);
        }
        return null;
    }

    @Override
    public void onInline(int tag, int label, long value, MemorySegment buffer, long offset, int length) {
        if (closing == null) {
            InlineRound.Waiter waiter = inline.record(tag, label, value, buffer, offset, length).waiter;
            if (waiter != null) {
                waiter.onInline();
            }
        }
    }

    @Override
    public void onMemberLeft(Peer member) {
        pending().forEach(collective -> collective.rounds.checkInlineSenders());
        if (member.hasDied() && dead == null) {
            dead = member;
            if (!pending.isEmpty()) {
                failAfterGrace(member);
            }
        }
    }

    private void failAfterGrace(Peer lost) {
        group().engine.progress.after(GRACE_NANOS, () -> {
            for (Collective collective : pending()) {
                if (!collective.survivesLosses()) {
                    breakFrom(collective, group().lost(collective, lost));
                }
            }
        });
    }

    /** The members hear that this rank is lost before they see its transfers being taken back. */
    @Override
    public void onClosing(String how, Reason reason) {
        long fromCall = pending().stream()
                .filter(collective -> !collective.survivesLosses())
                .mapToLong(collective -> collective.number)
                .min()
                .orElse(calls + 1);
        // In a small group every rank hears directly from every other, and so misses this one by itself.
        if (fromCall <= calls || group().size() > InlineRound.MAX_MEMBERS) {
            tellMembers(new Revocation(fromCall, group().engine.rank, "rank " + group().rank() + " " + how));
        }
        closing = reason;
        pending().forEach(collective -> collective.abandon(reason));
        inline.discardUnjoined();
        if (group().isWorld()) {
            spares.close();
        }
    }

    /** Fails a collective that went wrong here, and the later ones, on every rank. */
    void breakFrom(Collective collective, Failure cause) {
        // The peers hear the reason before they see transfers being taken back.
        Revocation news = collective.survivesLosses() ? null : announce(collective, cause);
        collective.abandon(_ -> cause);
        if (news != null) {
            abandonRevoked(news);
        }
    }

    private @Nullable Revocation announce(Collective collective, Failure cause) {
        Peer lost = cause instanceof Failure.PeerLost loss ? group().member(loss.rank()) : null;
        String reason = lost != null && group().hasLeft(lost)
                ? group().fate(lost)
                : collective.name() + " was given up by "
                        + cause.getMessage().lines().findFirst().orElse("");
        Revocation news = new Revocation(collective.number, lost == null ? -1 : lost.rank, reason);
        if (!record(news)) {
            return null;
        }
        if (lost != null) {
            group().engine.undelivered.onLostElsewhere(lost.rank);
        }
        tellMembers(news);
        return news;
    }

    /** Keeps the earliest revocation, and returns whether this one is news. */
    private boolean record(Revocation candidate) {
        boolean earlier = revocation == null || candidate.fromCall < revocation.fromCall;
        revocation = earlier ? candidate : revocation;
        return earlier;
    }

    private void tellMembers(Revocation news) {
        tellMembers(channel -> channel.revoke(group().id(), news.fromCall, news.lostRank, news.reason));
    }

    private void tellMembers(Consumer<Channel> verb) {
        Communicator group = group();
        for (int member = 0; member < group.size() && closing == null; member++) {
            Peer peer = group.member(member);
            if (member != group.rank() && !group.hasLeft(peer)) {
                verb.accept(peer.channel);
            }
        }
    }

    /** Fails collectives from some number on, on every rank, for a reason that no one of them gave. */
    public void revokeEverywhere(Revocation news) {
        if (record(news)) {
            tellMembers(news);
            abandonRevoked(news);
        }
    }

    /**
     * Fails the next collective and the later ones, on every rank. A call that is cut short while it waits for its tensor has no
     * number, so the next one would meet the peers' present one. Call it with no lock held.
     */
    public void giveUpNext(String cause) {
        String reason = "a collective was given up before it began by "
                + cause.lines().findFirst().orElse("");
        group().engine.progress.run(() -> revokeEverywhere(new Revocation(calls + 1, -1, reason)));
    }

    public Optional<Revocation> revocation() {
        return Optional.ofNullable(revocation);
    }

    /** Sends the members a {@link RepairNotice}, if one is lost. */
    public void announceRepair(long number) {
        Peer leaver = group().anyLeaver();
        String loss = leaver != null
                ? group().fate(leaver)
                : revocation != null && revocation.lostRank >= 0 ? revocation.reason : lossElsewhere;
        if (loss != null) {
            tellMembers(channel -> channel.announceRepair(group().id(), number, loss));
        }
    }

    @Override
    public void onRepair(Peer member, long number, String loss) {
        lossElsewhere = loss;
        if (opened != null) {
            String reason = "rank " + opened.rankOf(member.rank) + " has called repair(), after " + loss;
            opened.engine.progress.after(0, new RepairNotice(opened, number, member.rank, reason));
        }
    }

    @Override
    public void onRevoke(long fromCall, int lostRank, String reason) {
        Revocation news = new Revocation(fromCall, lostRank, reason);
        // A peer may see this rank take its transfers back before it hears from the rank that is the cause.
        if (record(news) && pending().stream().anyMatch(collective -> collective.number >= fromCall)) {
            tellMembers(news);
            abandonRevoked(news);
        }
    }

    private void abandonRevoked(Revocation news) {
        for (Collective collective : pending()) {
            if (!collective.survivesLosses() && collective.number >= news.fromCall) {
                collective.abandon(_ -> failure(collective, news));
            }
        }
    }

    private Failure failure(Collective collective, Revocation cause) {
        String message = collective.subject() + " failed, because " + cause.reason;
        return cause.lostRank >= 0
                ? new Failure.PeerLost(group().rankOf(cause.lostRank), message)
                : new Failure(message + ". " + collective.remedy());
    }
}
