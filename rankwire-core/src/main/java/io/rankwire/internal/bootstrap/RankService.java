package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.inspect.Inspection;
import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.JoinRequest;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.Listener;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Serves a rank's callers: passes them to the start-up while that lasts, and afterwards answers them itself. */
final class RankService implements Listener.Handler, AutoCloseable {
    /** The next job may call just before this one ends, and a rank that was frozen needs a moment to learn its fate. */
    private static final int DEPARTURE_CHECKS = 100;

    private static final long DEPARTURE_CHECK_NANOS = 5_000_000;

    final Member self;

    private final Startup startup;
    private final Handshake handshake;
    private final Peers peers;
    private final Joining joining;
    private final InetAddress storeAddress;
    private volatile Collection<Member> members = List.of();
    private volatile @Nullable RunningRank running;
    private volatile boolean closed;

    RankService(
            Member self, Startup startup, Handshake handshake, Peers peers, Joining joining, InetAddress storeAddress) {
        this.self = self;
        this.startup = startup;
        this.handshake = handshake;
        this.peers = peers;
        this.joining = joining;
        this.storeAddress = storeAddress;
    }

    /** Takes the ranks to tell an inspector of. Other threads will read the collection. */
    void introduce(Collection<Member> known) {
        members = known;
    }

    void onRunning(RunningRank rank) {
        running = rank;
    }

    @Override
    public boolean serve(Connection caller) throws IOException {
        handshake.answer(caller, self.identity(), () -> {});
        Decoder body = caller.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
        int version = body.getInt();
        Request request = body.getEnum(Request.class);
        if (version != Handshake.PROTOCOL_VERSION) {
            refuse(caller, version, request == Request.JOIN ? body.getInt() : -1);
            return false;
        }
        return switch (request) {
            case CONNECT -> peers.post(new Event.Connected(body.getInt(), caller));
            case JOIN -> onJoin(JoinRequest.read(body), caller);
            case CLAIM -> {
                Member claimant = Member.read(body);
                caller.send(body.getBoolean() && running == null ? Message.RETRY.start() : answerClaim(claimant));
                yield false;
            }
            case INSPECT -> {
                RunningRank rank = running;
                Snapshot snapshot = rank == null ? null : rank.snapshot();
                caller.send(Inspection.reply(self, storeAddress, members, startup.deadline(), snapshot));
                yield false;
            }
        };
    }

    /** Only a rank that wanted to join means that the job cannot start. A tool of another version is just turned away. */
    private void refuse(Connection caller, int version, int joiner) {
        Failure reason = new Failure("rank " + self.rank() + " speaks protocol version " + Handshake.PROTOCOL_VERSION
                + ", but " + (joiner >= 0 ? "rank " + joiner : "the process") + " at "
                + caller.peerAddress().getHostAddress()
                + " speaks version " + version + "; use the same version of Rankwire everywhere");
        caller.sendIfAlive(Message.failure(reason));
        if (joiner >= 0) {
            peers.post(new Event.Refused(joiner, reason));
        }
    }

    private boolean onJoin(JoinRequest request, Connection caller) throws IOException {
        Member member = request.member();
        if (member.isStrangerTo(self) && running == null) {
            startup.deadline()
                    .onTurnedAway(
                            "a rank of " + JobName.describe(member.job()),
                            "its own job is " + JobName.describe(self.job())
                                    + "; if they are one, give all ranks the same RANKWIRE_JOB_ID");
            caller.send(Message.failure(taken(member)));
            return false;
        }
        if (member.isStrangerTo(self)) {
            int predecessor = member.rank() < self.worldSize() ? member.rank() : self.rank();
            caller.send(refuseUnless(rank -> rank.hasLeft(predecessor), taken(member)));
        } else if (member.rank() == self.rank() && joining.holdsRank) {
            caller.send(answerClaim(member));
        } else if (peers.post(new Event.Joined(request, caller))) {
            return true;
        } else {
            caller.send(running == null || closed ? Message.RETRY.start() : noPlaceYet(member, self));
        }
        return false;
    }

    /** Returns rank 0's answer to a process for which a running job has no vacancy. */
    static Encoder noPlaceYet(Member member, Member leader) {
        return Message.WAIT
                .start()
                .putText("the job of " + leader.worldSize() + " ranks that runs there, with its rank 0 in "
                        + leader.process() + ", to call "
                        + (member.worldSize() > leader.worldSize() ? "grow(" + member.worldSize() + ")" : "repair()"));
    }

    private Encoder answerClaim(Member claimant) {
        return joining.holdsRank && !claimant.isStrangerTo(self)
                ? refuseUnless(rank -> !rank.holdsRank(), held())
                : Message.RETRY.start();
    }

    /** Returns a refusal, unless this world ends or a condition comes to hold within a moment. */
    private Encoder refuseUnless(Predicate<RunningRank> condition, Failure refusal) {
        for (int check = 0; check < DEPARTURE_CHECKS; check++) {
            RunningRank rank = running;
            if (closed || (rank != null && condition.test(rank))) {
                return Message.RETRY.start();
            }
            LockSupport.parkNanos(DEPARTURE_CHECK_NANOS);
        }
        return Message.failure(refusal);
    }

    private Failure taken(Member stranger) {
        return new Failure("rank " + stranger.rank() + " of " + JobName.describe(stranger.job())
                + " cannot join: " + JobName.describe(self.job()) + " meets at " + startup.method()
                + ", with its rank 0 in "
                + self.process() + "; give each job a MASTER_PORT or an init method of its own, or if they are one job,"
                + " give all its ranks the same RANKWIRE_JOB_ID");
    }

    private Failure held() {
        String job = members.stream()
                .findFirst()
                .filter(_ -> running != null)
                .map(leader -> "another job of " + self.worldSize() + " ranks is already running at " + startup.method()
                        + ", with its rank 0 in " + leader.process())
                .orElse("that is joining the job at " + startup.method());
        return new Failure("rank " + self.rank() + " cannot join, because " + self.process() + " holds that rank: "
                + job + ". Either this process is a duplicate, or its job needs another address");
    }

    /** From now on this world is no reason to refuse the rank of a later one. */
    @Override
    public void close() {
        closed = true;
    }
}
