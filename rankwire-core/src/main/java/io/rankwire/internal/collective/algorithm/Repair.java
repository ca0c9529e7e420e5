package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import java.util.BitSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A survivor's part in the decision to move a group to a new world, with newcomers in its vacant places. It never waits: its
 * driver awaits each {@link #agreement} and makes the connections, so the simulator runs the same code.
 *
 * <pre>
 *   roll call   the members agree on who is left, as in a shrink
 *   attempt     those ranks and the newcomers connect; that may succeed on some and fail on others
 *   vote        they agree on who is left, and on whether it failed on any. Then all commit, give up, or try again
 * </pre>
 *
 * <p>Each agreement is a {@link Shrink} in the old world, so at most one side of a split network gets through it, and all
 * that do have the same result. Newcomers take no part. They learn the result from a {@link Confirmation}.
 */
public final class Repair {
    /** As the proposal of a roll call, which is otherwise the size to grow to. */
    private static final int REPLACE = -1;

    // A vote against is a set of these.
    private static final int RETRY = 1;
    private static final int GIVE_UP = 2;
    private static final int TIMED_OUT = 4;

    /** The size of the new world. */
    public final int size;

    private final Communicator group;
    private final boolean replaces;
    private final String call;
    private Shrink agreement;

    /** The group that the last agreement gave, or the whole one during the roll call. */
    private Communicator survivors;

    private @Nullable RuntimeException ownReason;

    private Repair(Communicator group, int size, boolean replaces) {
        this.group = group;
        this.size = size;
        this.replaces = replaces;
        this.call = replaces ? "repair" : "grow";
        this.survivors = group;
        this.agreement = new Shrink(group, call, replaces ? REPLACE : size);
        agreement.begin();
    }

    /** Begins the roll call for a world with a replacement for each lost member. */
    public static Repair replacing(Communicator group) {
        Repair repair = new Repair(group, group.size(), true);
        group.engine.progress.run(() -> Collectives.of(group).announceRepair(repair.agreement.number()));
        return repair;
    }

    /** Begins the roll call for a larger world. A lost member makes it fail. */
    public static Repair growing(Communicator group, int size) {
        return new Repair(group, size, false);
    }

    /** Returns the roll call or the vote that is under way. */
    public Operation agreement() {
        return agreement;
    }

    /**
     * Takes the result of an agreement that has ended.
     *
     * @return true if the survivors commit to the new world, and false if they make an attempt now
     * @throws RuntimeException if they give up, or if this rank may not go on; in that case its engine is aborted
     */
    public boolean conclude() {
        agreement.await();
        Failure refusal = agreement.refusal();
        if (refusal != null) {
            // The others will end the old world, which this rank must never take for their retirement.
            group.engine.progress.abort(refusal);
            throw refusal;
        }
        Communicator voters = survivors;
        survivors = agreement.survivors();
        if (voters.equals(group)) {
            agreement.checkUnanimous();
        } else if (agreement.union() == 0 && survivors.size() == voters.size()) {
            return true;
        } else if ((agreement.union() & GIVE_UP) != 0) {
            throw ownReason != null ? ownReason : reasonOfOthers(voters);
        }
        if (!replaces && survivors.size() < group.size()) {
            int lost = vacancies().nextSetBit(0);
            throw new Failure.PeerLost(
                    lost, failed("rank " + lost + " is lost; call repair() or shrink() first, and grow that group"));
        }
        return false;
    }

    private Failure reasonOfOthers(Communicator voters) {
        Optional<Collectives.Revocation> news =
                group.engine.progress.call(() -> Collectives.of(voters).revocation());
        String message = failed(news.map(Collectives.Revocation::reason).orElse("another rank gave up"));
        int lost = news.map(Collectives.Revocation::lostRank).orElse(-1);
        if (lost >= 0) {
            return new Failure.PeerLost(group.rankOf(lost), message);
        }
        return (agreement.union() & TIMED_OUT) != 0 ? new Failure.Timeout(message) : new Failure(message);
    }

    private String failed(String reason) {
        return group.who() + ": " + call + "() failed, because " + reason;
    }

    /** Returns a number for the present attempt, which is the same on all survivors. */
    public long attempt() {
        return survivors.id();
    }

    /** Returns the ranks of the new world that newcomers are to take. The survivors keep those that they have in the group. */
    public BitSet vacancies() {
        BitSet vacancies = new BitSet();
        vacancies.set(0, size);
        for (int member = 0; member < survivors.size(); member++) {
            vacancies.clear(group.rankOf(survivors.worldRank(member)));
        }
        return vacancies;
    }

    /** Takes the lock to tell whether a survivor is lost or has voted against, so that the present attempt cannot succeed. */
    public boolean isDoomed() {
        return group.engine.progress.call(() -> survivors.isClosed()
                || survivors.anyLeaver() != null
                || Collectives.of(survivors).revocation().isPresent());
    }

    /** Begins the vote on a rank that has connected. */
    public void voteFor() {
        vote(0);
    }

    /** Begins the vote on a rank whose attempt has failed, where another may not. */
    public void voteToRetry() {
        endAttempts(new Collectives.Revocation(2, -1, "the attempt is off"));
        vote(RETRY);
    }

    /** Begins the vote on a rank that makes no further attempt. The others then throw too. */
    public void voteToGiveUp(RuntimeException cause) {
        String reason = String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
        int lostRank = cause instanceof Failure.PeerLost lost ? group.worldRank(lost.rank()) : -1;
        ownReason = switch (cause) {
            case Failure.PeerLost lost -> new Failure.PeerLost(lost.rank(), failed(reason));
            case Failure.Timeout _ -> new Failure.Timeout(failed(reason));
            default -> cause;
        };
        endAttempts(new Collectives.Revocation(1, lostRank, reason));
        vote(cause instanceof Failure.Timeout ? GIVE_UP | TIMED_OUT : GIVE_UP);
    }

    /** Dooms the others' attempts. Each keeps the revocation with the lowest number, which makes that a reason's priority. */
    private void endAttempts(Collectives.Revocation news) {
        group.engine.progress.run(() -> Collectives.of(survivors).revokeEverywhere(news));
    }

    private void vote(int objections) {
        agreement = new Shrink(survivors, call, objections);
        agreement.begin();
    }
}
