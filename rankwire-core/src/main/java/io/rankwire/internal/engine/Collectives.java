package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import org.jspecify.annotations.Nullable;

/** A group's collectives: numbers them, and fails them together on every rank when one cannot finish. */
final class Collectives {
    /** A rank may die right after it has done its part, so a pending collective gets a moment to finish without it. */
    private static final long GRACE_NANOS = 300_000_000;

    final PendingCollectives pending = new PendingCollectives();

    private final Communicator group;
    long calls;
    /** That of the thread which is inside a call. */
    ThreadRole role = ThreadRole.NONE;

    private long shrinks;
    private @Nullable Peer dead;
    private long graceEndNanos;

    Collectives(Communicator group) {
        this.group = group;
    }

    long nextNumber() {
        return ++calls;
    }

    /** Numbers a new collective, and returns its error if it cannot run. */
    @Nullable
    Failure admit(Collective collective) {
        if (collective.survivesLosses()) {
            collective.number = ++shrinks;
        } else {
            boolean resumed = collective.number != 0;
            collective.number = resumed ? collective.number : nextNumber();
            Context.Revocation revocation = group.context.revocation;
            if (revocation != null && revocation.fromCall() <= collective.number) {
                return error(collective, revocation);
            }
            Peer leaver = group.anyLeaver();
            if (leaver != null && !resumed && !collective.mayOutliveMembers()) {
                // Members that called before the leaver left may be waiting for this rank, and not for the leaver.
                Failure cause = group.lost(collective, leaver);
                announce(collective, cause);
                return cause;
            }
        }
        pending.add(collective);
        return null;
    }

    void onLeft() {
        for (Collective collective : pending.list()) {
            collective.rounds.checkNoteWriters();
        }
    }

    void onDeath(Peer peer) {
        if (dead == null) {
            dead = peer;
            graceEndNanos = group.engine.clock.getAsLong() + GRACE_NANOS;
        }
    }

    void tick(long nowNanos) {
        Peer lost = dead;
        if (lost != null && nowNanos - graceEndNanos >= 0) {
            for (Collective collective : pending.list()) {
                if (!collective.survivesLosses()) {
                    breakFrom(collective, group.lost(collective, lost));
                }
            }
        }
    }

    /** Closes the group. Its members hear that this rank is lost before they see its transfers being taken back. */
    void leave(String how, Reason failure) {
        long fromCall = pending.list().stream()
                .filter(collective -> !collective.survivesLosses())
                .mapToLong(collective -> collective.number)
                .min()
                .orElse(calls + 1);
        // In a small group every rank hears directly from every other, and so misses this one by itself.
        if (fromCall <= calls || group.size() > Rounds.MAX_DIRECT_RANKS) {
            tellMembers(new Context.Revocation(fromCall, group.engine.rank, "rank " + group.rank() + " " + how));
        }
        group.closed = true;
        for (Collective collective : pending.list()) {
            collective.abandon(failure);
        }
    }

    /** Fails a collective that went wrong here, and the later ones, on every rank. */
    void breakFrom(Collective collective, Failure cause) {
        // The peers hear the reason before they see transfers being taken back.
        Context.Revocation revocation = collective.survivesLosses() ? null : announce(collective, cause);
        collective.abandon(_ -> cause);
        if (revocation != null) {
            abandonRevoked(revocation);
        }
    }

    private Context.@Nullable Revocation announce(Collective collective, Failure cause) {
        int lostRank = cause instanceof Failure.PeerLost lost ? group.worldRank(lost.rank()) : -1;
        String reason = lostRank >= 0
                ? group.fate(group.engine.peers[lostRank])
                : collective.name() + " was given up by "
                        + String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
        Context.Revocation revocation = new Context.Revocation(collective.number, lostRank, reason);
        if (!group.engine.groups.record(group.context, revocation)) {
            return null;
        }
        tellMembers(revocation);
        return revocation;
    }

    private void tellMembers(Context.Revocation revocation) {
        for (int member = 0; member < group.size(); member++) {
            Peer peer = group.engine.peers[group.worldRank(member)];
            if (member != group.rank() && !group.hasLeft(peer) && !group.closed) {
                peer.outbox.control(
                        Frame.head(Frame.REVOKE, revocation.lostRank()),
                        group.context.id,
                        revocation.fromCall(),
                        revocation.reason());
            }
        }
    }

    /** Fails collectives from some number on, on every rank, for a reason that no one of them gave. */
    void revokeEverywhere(Context.Revocation revocation) {
        if (group.engine.groups.record(group.context, revocation)) {
            tellMembers(revocation);
            abandonRevoked(revocation);
        }
    }

    void revoke(Context.Revocation revocation) {
        if (group.engine.groups.record(group.context, revocation)) {
            // A peer may see this rank take its transfers back before it hears from the rank that is the cause.
            if (pending.list().stream().anyMatch(collective -> collective.number >= revocation.fromCall())) {
                tellMembers(revocation);
            }
            abandonRevoked(revocation);
        }
    }

    private void abandonRevoked(Context.Revocation revocation) {
        for (Collective collective : pending.list()) {
            if (!collective.survivesLosses() && collective.number >= revocation.fromCall()) {
                collective.abandon(_ -> error(collective, revocation));
            }
        }
    }

    private Failure error(Collective collective, Context.Revocation revocation) {
        String message = collective.subject() + " failed, because " + revocation.reason();
        return revocation.lostRank() >= 0
                ? new Failure.PeerLost(group.rankOf(revocation.lostRank()), message)
                : new Failure(message + ". " + collective.remedy());
    }
}
