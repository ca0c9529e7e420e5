package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Serves a rank's callers: passes them to the start-up while that lasts, and afterwards answers them itself. */
final class Reception implements Listener.Handler {
    /** A rank that starts its next world may call before this one has read that it left the last. */
    private static final int DEPARTURE_CHECKS = 100;

    private static final long DEPARTURE_CHECK_NANOS = 5_000_000;

    private final Member self;
    private final InitMethod method;
    private final Events events;
    private final StartupDeadline patience;
    private final InetAddress storeAddress;
    private volatile Collection<Member> members = List.of();
    private volatile @Nullable RunningRank engine;

    Reception(Member self, InitMethod method, Events events, StartupDeadline patience, InetAddress storeAddress) {
        this.self = self;
        this.method = method;
        this.events = events;
        this.patience = patience;
        this.storeAddress = storeAddress;
    }

    /** Takes the ranks to tell an inspector of. Other threads will read the collection. */
    void introduce(Collection<Member> known) {
        members = known;
    }

    void onStarted(RunningRank started) {
        engine = started;
    }

    @Override
    public boolean serve(Listener.Purpose purpose, Decoder request, Connection connection) throws IOException {
        switch (purpose) {
            case LINK -> {
                return events.offer(new Events.Called(request.getInt(), connection));
            }
            case JOIN -> {
                Member member = Member.read(request);
                boolean stranger = member.isStrangerTo(self);
                if (!stranger && events.offer(new Events.Joined(member, connection))) {
                    return true;
                }
                if (stranger && engine == null) {
                    patience.onTurnedAway(
                            "a rank of " + JobName.describe(member.job()),
                            "its own job is " + JobName.describe(self.job())
                                    + "; if they are one, give all ranks the same RANKWIRE_JOB_ID");
                }
                connection.send(stranger && engine == null ? Notice.failure(taken(member)) : answerLatecomer(member));
            }
            case INSPECT -> {
                RunningRank running = engine;
                connection.send(Inspection.reply(
                        self, storeAddress, members, patience, running == null ? null : running.snapshot()));
            }
        }
        return false;
    }

    private Encoder answerLatecomer(Member member) {
        for (int check = 0; check < DEPARTURE_CHECKS; check++) {
            RunningRank running = engine;
            if (running != null && running.hasLeft(member.rank() < self.worldSize() ? member.rank() : self.rank())) {
                return Notice.RETRY.start();
            }
            LockSupport.parkNanos(DEPARTURE_CHECK_NANOS);
        }
        return Notice.failure(member.isStrangerTo(self) ? taken(member) : alreadyRunning(member));
    }

    private Failure taken(Member stranger) {
        return new Failure("rank " + stranger.rank() + " of " + JobName.describe(stranger.job())
                + " cannot join: " + JobName.describe(self.job()) + " meets at " + method + ", with its rank 0 in "
                + self.process() + "; give each job a MASTER_PORT or an init method of its own, or if they are one job,"
                + " give all its ranks the same RANKWIRE_JOB_ID");
    }

    private Failure alreadyRunning(Member member) {
        return new Failure("rank " + member.rank() + " cannot join: another job of " + self.worldSize()
                + " ranks is already running at " + method + ", with its rank 0 in " + self.process() + ". Either rank "
                + member.rank() + " is a duplicate, or this job needs another address");
    }

    @Override
    public void refused(int rank, Failure reason) {
        events.offer(new Events.Refused(rank, reason));
    }
}
