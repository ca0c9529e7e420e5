package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.startup.MeetingPlace;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.JoinRequest;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.RankTable;
import io.rankwire.internal.bootstrap.wire.Roll;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.Host;
import io.rankwire.internal.store.wire.StoreAddress;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code init}, {@code repair} or {@code grow}: a process's attempts to get into a world, within one deadline.
 *
 * <p>Rank 0 publishes its address in the store ({@link Leader}). The others call it ({@link Follower}), and when all have,
 * it sends them the table of ranks. Then every pair connects and settles on a transport ({@link Mesh}).
 *
 * <p>In a job's first start-up, whoever fails tells the ranks that it is connected to, so they fail at once and for the same
 * reason. A repair is the same start-up, in which the survivors bring a {@link Roll}. There a failure only ends the attempt.
 * A new process cannot tell which of the two it is in until it hears of a survivor.
 *
 * <p>One thread at a time makes attempts. The listener's threads read the volatile fields.
 */
public final class Joining {
    /** What {@link MeetingPlace} calls the default backend's protocol. */
    public static final String PROTOCOL = "rankwire";

    /** The survivors' roll for this attempt, if this process is one of them. */
    @Nullable
    Roll ownRoll;

    /** Whether this process has learned that the job is running already. */
    boolean isRepair;

    /** Whether a running job has told this process to wait. */
    boolean hasWaited;

    /** Whether it turns away others that claim its rank. Until then, a duplicate means that the job cannot start. */
    volatile boolean holdsRank;

    /** The identity of the last world's rank 0, whose entry may still be in the store. */
    final long formerLeader;

    private final Startup first;
    private @Nullable Failure lastFailure;

    private Joining(Startup first, long formerLeader) {
        this.first = first;
        this.formerLeader = formerLeader;
    }

    /** Starts the clock of a new process. The limit shortens the timeout of the settings. */
    public static Joining asNewProcess(MeetingPlace place, long longestNanos) {
        return new Joining(Startup.begin(place, longestNanos), 0);
    }

    /** Starts the clock of a survivor, which has its rank and the size from the group that it is in. */
    public static Joining asSurvivor(MeetingPlace place, int rank, int size, long timeoutNanos, long formerLeader) {
        Joining joining = new Joining(Startup.begin(place, rank, size, timeoutNanos), formerLeader);
        joining.onAdmittedToRepair();
        joining.first
                .deadline()
                .advise("start each missing rank with its RANK and WORLD_SIZE=" + size
                        + (joining.first.hasRankZerosStore() ? ", and rank 0 at that address" : "")
                        + ", raise the timeout (RANKWIRE_TIMEOUT), or go on without it");
        return joining;
    }

    void onAdmittedToRepair() {
        isRepair = true;
        holdsRank = true;
    }

    /** Makes a new process's attempts until one succeeds. In a repair, others' deaths are no reason to give up. */
    public Joined join() {
        while (true) {
            try {
                return attempt(null, null);
            } catch (Failure.PeerLost lost) {
                if (!isRepair) {
                    throw lost;
                }
            }
        }
    }

    /** Throws if a survivor that has become rank 0 would host the store where nobody looks for it. */
    public void checkStoreCanMove(Member formerHost) {
        if (first.hostsStore()
                && !formerHost.host().equals(Host.identity())
                && first.method() instanceof InitMethod.Tcp at
                && !new StoreAddress(at.host(), at.port()).isOfThisHost()) {
            throw first.cannotStart(
                    "the lost rank 0 hosted the store, and the new one is on another host; a job that is to outlive that host needs file:// or a launcher's store on another");
        }
    }

    /** Makes one attempt as a survivor. A {@link Failure.PeerLost} means that another may succeed. */
    public Joined rejoin(Roll roll) {
        return attempt(roll, null);
    }

    /** Looks for the other ranks only to tell them that this one cannot join, and throws. */
    void excuse(Failure missingBackend) {
        var _ = attempt(null, missingBackend);
    }

    private Joined attempt(@Nullable Roll roll, @Nullable Failure missingBackend) {
        if (lastFailure != null) {
            first.deadline().check("an attempt to succeed (" + lastFailure.getMessage() + ")");
        }
        ownRoll = roll;
        Startup startup = first.again();
        Peers peers = new Peers(startup, this);
        try {
            return startup.run(() -> connect(startup, peers, missingBackend), peers::onFailure);
        } catch (Failure e) {
            lastFailure = e;
            throw e;
        }
    }

    private Joined connect(Startup startup, Peers peers, @Nullable Failure missingBackend)
            throws IOException, InterruptedException {
        RankPort port = new RankPort(startup, peers, this);
        RankTable table = gather(startup, peers, port, missingBackend);
        if (table.roll() != null) {
            onAdmittedToRepair();
        }
        holdsRank = true;
        port.onGathered(table.members());
        return new Joined(new Mesh(startup, peers, port, table.members()).connect(), table.members(), table.roll());
    }

    /** A missing backend is this rank's error however the gathering ends. The others see that the backends differ. */
    private RankTable gather(Startup startup, Peers peers, RankPort port, @Nullable Failure missingBackend)
            throws IOException, InterruptedException {
        try {
            RankTable table = startup.rank() == 0
                    ? new Leader(startup, peers, port, this).gather()
                    : new Follower(startup, peers, port, this).join();
            if (missingBackend != null) {
                throw missingBackend;
            }
            return table;
        } catch (Failure e) {
            throw Objects.requireNonNullElse(missingBackend, e);
        }
    }

    JoinRequest request(Member self) {
        return new JoinRequest(self, hasWaited, ownRoll);
    }
}
