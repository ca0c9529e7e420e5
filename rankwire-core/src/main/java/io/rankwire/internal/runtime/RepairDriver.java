package io.rankwire.internal.runtime;

import io.rankwire.internal.bootstrap.Joined;
import io.rankwire.internal.bootstrap.Joining;
import io.rankwire.internal.bootstrap.LauncherNotes;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Roll;
import io.rankwire.internal.collective.algorithm.Confirmation;
import io.rankwire.internal.collective.algorithm.Repair;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.Hashing;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.progress.Wait;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/**
 * Takes a survivor through a {@link Repair}, on the thread that called for it. Each attempt blocks in sockets and in the
 * store, so it has a thread of its own, which this one interrupts once the attempt cannot succeed.
 */
final class RepairDriver {
    private static final long LOOK_MILLIS = 10;

    private final Lineage lineage;
    private final World world;
    private final Communicator group;
    private final Repair repair;
    private final long timeoutNanos;

    /** Takes a repair whose roll call has begun. The timeout is for the survivors, and then again for the newcomers. */
    RepairDriver(Lineage lineage, World world, Communicator group, Repair repair, long timeoutNanos) {
        this.lineage = lineage;
        this.world = world;
        this.group = group;
        this.repair = repair;
        repair.agreement().setTimeout(timeoutNanos);
        this.timeoutNanos = repair.agreement().timeoutNanos();
    }

    /** Returns the new world, once the survivors have committed to it. */
    World run() {
        awaitRollCall();
        lineage.endPrevious();
        Joining joining = begin();
        try (LauncherNotes notes = new LauncherNotes(lineage.place())) {
            while (true) {
                World next = voteOrLeave(joining, notes);
                if (settle(next)) {
                    return Objects.requireNonNull(next);
                }
            }
        }
    }

    private void awaitRollCall() {
        try {
            repair.agreement().await();
        } catch (Failure cutShort) {
            IoThreads.start("rankwire-repair", () -> decline(cutShort));
            throw cutShort;
        }
        conclude();
    }

    /** The peers cannot tell that this rank's wait was cut short, so the roll call runs on, and then they are told. */
    private void decline(Failure cause) {
        try {
            conclude();
            repair.voteToGiveUp(cause);
            conclude();
        } catch (Failure | IllegalStateException expected) {
            // The program has had its error.
        }
    }

    /** Every survivor votes within its deadline or is given up, so this needs no limit of its own. */
    private boolean conclude() {
        Wait.uninterruptibly(repair.agreement(), Long.MAX_VALUE);
        return repair.conclude();
    }

    private Joining begin() {
        // Only a world of one has no place yet and can fail to find one, and then no peer waits for a vote.
        long formerLeader =
                world.members.isEmpty() ? 0 : world.members.getFirst().identity();
        return Joining.asSurvivor(lineage.place(), group.rank(), repair.size, timeoutNanos, formerLeader);
    }

    /** The others would wait for ever for a rank that stayed without a vote. */
    private @Nullable World voteOrLeave(Joining joining, LauncherNotes notes) {
        try {
            return attemptAndVote(joining, notes);
        } catch (RuntimeException | Error e) {
            if (!group.isClosed()) {
                world.abort(e);
            }
            throw e;
        }
    }

    /** Returns the new world if this rank has connected it. */
    private @Nullable World attemptAndVote(Joining joining, LauncherNotes notes) {
        Roll roll = new Roll(Hashing.mix(world.identity + repair.attempt()), repair.vacancies());
        FutureTask<Joined> attempt = new FutureTask<>(() -> {
            if (group.rank() == 0 && group.worldRank(0) != 0) {
                joining.checkStoreCanMove(world.members.getFirst());
            }
            return joining.rejoin(roll);
        });
        Thread thread = Thread.ofPlatform()
                .name("rankwire-repair")
                .daemon()
                .inheritInheritableThreadLocals(false)
                .start(attempt);
        Map<Integer, Member> lost = lostMembers(roll);
        notes.reportFrozen(world.givenUp(lost.values()));
        Failure objection = watch(thread, notes, lost);
        thread.interrupt();
        IoThreads.join(thread);
        if (attempt.state() == Future.State.SUCCESS) {
            return connected(attempt.resultNow());
        }
        Throwable cause = objection != null ? objection : attempt.exceptionNow();
        if (objection == null && (cause instanceof Failure.PeerLost || cause instanceof Failure.Interrupted)) {
            repair.voteToRetry();
        } else {
            repair.voteToGiveUp(cause instanceof RuntimeException known ? known : new Failure(cause.toString(), cause));
        }
        return null;
    }

    /** Returns once the attempt has ended or is to be ended; in that case, with the reason for which no other may follow. */
    private @Nullable Failure watch(Thread attempt, LauncherNotes notes, Map<Integer, Member> lost) {
        try {
            while (!attempt.join(Duration.ofMillis(LOOK_MILLIS)) && !repair.isDoomed()) {
                Optional<Failure> notReplaced = notes.findEnded(lost);
                if (notReplaced.isPresent()) {
                    return notReplaced.get();
                }
                world.embedder.beforeSleep();
            }
            return null;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return new Failure.Interrupted(group.who() + " was interrupted while it waited for newcomers");
        }
    }

    /** Returns them by their ranks in the group. Only the lowest survivor speaks to the launcher. */
    private Map<Integer, Member> lostMembers(Roll roll) {
        Map<Integer, Member> lost = new TreeMap<>();
        if (roll.vacancies().nextClearBit(0) == group.rank()) {
            roll.vacancies().stream()
                    .filter(rank -> rank < group.size())
                    .forEach(rank -> lost.put(rank, world.members.get(group.worldRank(rank))));
        }
        return lost;
    }

    private World connected(Joined joined) {
        World next = World.inLineage(lineage, joined.membership(), joined);
        try {
            repair.voteFor();
            return next;
        } catch (RuntimeException closedMeanwhile) {
            abandon(next);
            throw closedMeanwhile;
        }
    }

    /** Waits for the vote, tells the newcomers of it, and returns whether it was to commit. */
    private boolean settle(@Nullable World next) {
        boolean committed = false;
        try {
            committed = conclude();
        } finally {
            if (next != null && !committed) {
                abandon(next);
            }
        }
        if (next != null && committed) {
            // Its outcome changes nothing here, but a close should not find it pending.
            Wait.uninterruptibly(new Confirmation(next.engine().world()).agreement(), timeoutNanos);
        }
        return committed;
    }

    private static void abandon(World next) {
        next.stop(new Failure("the attempt to repair the job is off"));
    }
}
