package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.directory.Directory;
import io.rankwire.internal.bootstrap.directory.EntryProbe;
import io.rankwire.internal.bootstrap.directory.GlooDetector;
import io.rankwire.internal.bootstrap.directory.Publication;
import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.JoinRequest;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.RankTable;
import io.rankwire.internal.bootstrap.wire.Roll;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import java.io.IOException;
import java.net.BindException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's start-up: publishes its address, lets the others in, and checks that they are one job. In a
 * repair it may be a survivor or a newcomer. As a newcomer it takes the {@link Roll} of the first survivor that calls.
 */
final class Leader {
    private static final long ROUND_NANOS = 100_000_000;

    /** Ranks that were started with the others, and are still looking for rank 0, find it within this time. */
    private static final long LINGER_NANOS = 2_000_000_000;

    private static final Duration RIVAL_LIMIT = Duration.ofSeconds(1);

    private final Startup startup;
    private final Peers peers;
    private final RankPort port;
    private final Joining joining;
    private final RankClaim claim;
    private final SortedMap<Integer, Member> members = new ConcurrentSkipListMap<>();
    private @Nullable Roll roll;

    Leader(Startup startup, Peers peers, RankPort port, Joining joining) {
        this.startup = startup;
        this.peers = peers;
        this.port = port;
        this.joining = joining;
        this.claim = new RankClaim(startup, port, joining);
        this.roll = joining.ownRoll;
    }

    RankTable gather() throws IOException, InterruptedException {
        if (startup.hostsStore()) {
            // It stays up for newcomers, and so that another job on this port is told so instead of left waiting.
            gatherAt(host());
        } else if (startup.place().keepsFile()) {
            gatherAt(startup.resources().add(reach()));
        } else {
            try (JobStore store = reach()) {
                gatherAt(store);
            }
        }
        RankTable table = new RankTable(List.copyOf(members.values()), roll);
        Encoder message = table.write();
        peers.sendToEach(_ -> message);
        return table;
    }

    private JobStore host() throws IOException {
        try {
            InitMethod.Tcp at = (InitMethod.Tcp) startup.method();
            return startup.place()
                    .host(() -> JobStore.host(startup, at, port.token, Duration.ofNanos(Handshake.LIMIT_NANOS)));
        } catch (Failure e) {
            Optional<Failure> refusal = e.getCause() instanceof BindException ? askWhoHasThePort() : Optional.empty();
            throw refusal.map(rival -> startup.cannotStart("the port is in use; " + rival.getMessage(), e))
                    .orElse(e);
        }
    }

    private Optional<Failure> askWhoHasThePort() throws IOException {
        try (JobStore store = JobStore.open(startup, port.token, RIVAL_LIMIT)) {
            Member self = port.listen(store);
            Directory directory = new Directory(store, startup, port.token);
            return directory.awaitEntry(RIVAL_LIMIT).flatMap(directory::verify).flatMap(rival -> askRival(rival, self));
        } catch (Failure notOurs) {
            return Optional.empty();
        }
    }

    /** Joins another rank 0, if it is alive, so that both can name the conflict. */
    private Optional<Failure> askRival(Member rival, Member self) {
        try (Connection connection = port.call(rival, joining.request(self).write(), RIVAL_LIMIT.toNanos())) {
            Decoder reply = connection.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
            return reply.getEnum(Message.class) == Message.FAILURE
                    ? Optional.of(Message.readFailure(reply))
                    : Optional.empty();
        } catch (IOException | Decoder.Malformed gone) {
            return Optional.empty();
        }
    }

    private JobStore reach() {
        while (true) {
            try {
                return JobStore.open(startup, port.token, startup.deadline().slice());
            } catch (Failure.Timeout e) {
                startup.deadline().check("the launcher's store");
            }
        }
    }

    private void gatherAt(JobStore store) throws IOException, InterruptedException {
        Member self = port.listen(store);
        members.put(0, self);
        port.service().introduce(members.values());
        Directory directory = new Directory(store, startup, port.token);
        Publication publication = new Publication(
                directory,
                self,
                () -> startup.deadline().onTurnedAway("a rank that has a different token", port.token.advice()));
        claim.check(store);
        byte[] entry;
        do {
            entry = directory.entry();
            if (roll == null) {
                checkAbandoned(entry, self, directory);
            }
        } while (!publication.replace(entry));
        try {
            admitAll(self, store, publication);
            claim.take(store);
        } catch (RuntimeException | InterruptedException e) {
            publication.withdraw();
            throw e;
        }
    }

    /** Throws if the rank 0 that published an entry is still there. */
    private void checkAbandoned(byte[] entry, Member self, Directory directory) throws InterruptedException {
        Optional<Member> rival = directory.verify(entry);
        if (rival.isPresent()) {
            Optional<Failure> refusal = askRival(rival.get(), self);
            if (refusal.isPresent()) {
                throw refusal.get();
            }
        } else if (entry.length > 0) {
            new EntryProbe(startup, port.token).probeFor(RIVAL_LIMIT, directory);
        }
    }

    private void admitAll(Member self, JobStore store, Publication publication) throws InterruptedException {
        GlooDetector gloo = new GlooDetector(startup);
        long roundNanos = RunningClock.nanoTime();
        while (members.size() < startup.size()) {
            Event event = peers.next(ROUND_NANOS);
            if (event != null) {
                handle(event, self);
            }
            if (RunningClock.nanoTime() - roundNanos >= ROUND_NANOS && members.size() < startup.size()) {
                roundNanos = RunningClock.nanoTime();
                Encoder report = reportMissing();
                peers.sendToEach(_ -> report);
                claim.check(store);
                publication.maintain();
                Optional<Failure> foreign = gloo.look(store, rank -> !members.containsKey(rank));
                if (foreign.isPresent()) {
                    // Gloo's ranks will never call, so this lingers only if there is a rank besides.
                    throw tellEverybody(foreign.get(), 0, startup.size() - 1);
                }
                startup.deadline().check(missing());
            }
        }
    }

    private String missing() {
        if (members.size() == startup.size()) {
            return "rank 0, which all the ranks have joined";
        }
        return Words.ranks(IntStream.range(0, startup.size())
                .filter(rank -> !members.containsKey(rank))
                .boxed()
                .toList());
    }

    private Encoder reportMissing() {
        return Message.MISSING
                .start()
                .putText(missing() + startup.deadline().turnedAway())
                .putBoolean(roll != null);
    }

    private void handle(Event event, Member self) throws InterruptedException {
        switch (event) {
            case Event.Joined(JoinRequest request, Connection connection) -> onJoin(request, connection, self);
            case Event.Received(int rank, Message kind, Decoder body) ->
                throw switch (kind) {
                    case RETRY -> peers.calledOff(rank);
                    // A newcomer may not know yet that it is one.
                    case FAILURE -> roll == null ? Message.readFailure(body) : peers.calledOff(rank);
                    default -> startup.lost(rank, "sent " + kind);
                };
            case Event.Lost(int rank) -> throw startup.lost(rank, "died while it waited for " + missing());
            case Event.Silent(int rank) -> throw peers.silent(rank);
            case Event.Connected early -> early.connection().close();
            case Event.Refused(int rank, Failure reason) -> {
                if (roll == null) {
                    throw tellEverybody(reason, rank, startup.size());
                }
            }
        }
    }

    private void onJoin(JoinRequest request, Connection connection, Member self) throws InterruptedException {
        Member member = request.member();
        Roll theirs = request.roll();
        if (theirs != null && roll == null && theirs.isVacant(0)) {
            adopt(theirs, member, connection, self);
        }
        if (theirs != null && (roll == null || roll.id() != theirs.id())) {
            connection.closeWith(Message.RETRY.start());
        } else if (theirs == null && !hasPlaceFor(request)) {
            connection.closeWith(RankService.noPlaceYet(member, self));
        } else {
            admit(member, connection, self);
        }
    }

    /** Learns from a survivor that this process is a replacement. */
    private void adopt(Roll theirs, Member survivor, Connection connection, Member self) {
        joining.onAdmittedToRepair();
        Optional<Failure> obstacle = difference(survivor, self)
                .map(startup::cannotStart)
                .or(() -> members.keySet().stream()
                        .filter(rank -> !theirs.isVacant(rank))
                        .findFirst()
                        .map(rank -> startup.lost(rank, "is claimed by a newcomer, but is not vacant")));
        if (obstacle.isPresent()) {
            connection.closeWith(Message.RETRY.start());
            throw obstacle.get();
        }
        roll = theirs;
    }

    /** A process that is turned down here waits on, and learns from the holder of its rank that it has lost. */
    private boolean hasPlaceFor(JoinRequest newcomer) {
        int rank = newcomer.member().rank();
        return roll == null
                ? !newcomer.hasWaited() || rank < startup.size()
                : roll.isVacant(rank) && !members.containsKey(rank);
    }

    private void admit(Member member, Connection connection, Member self) throws InterruptedException {
        Optional<String> conflict = conflict(member, self);
        if (conflict.isPresent() && roll != null) {
            connection.closeWith(Message.failure(new Failure(
                    "rank " + member.rank() + " cannot join the job at " + startup.method() + ": " + conflict.get())));
            startup.deadline().onTurnedAway("a rank " + member.rank(), conflict.get());
            return;
        }
        if (conflict.isPresent()) {
            Failure error = startup.jobCannotStart(conflict.get());
            connection.closeWith(Message.failure(error));
            throw tellEverybody(error, member.rank(), Math.max(startup.size(), member.worldSize()));
        }
        members.put(member.rank(), member);
        connection.sendIfAlive(reportMissing());
        peers.add(member.rank(), connection);
        peers.follow(member.rank());
    }

    /** A rank that found rank 0 gone would wait for it until the timeout, and never learn of the disagreement. */
    private Failure tellEverybody(Failure error, int refused, int ranks) throws InterruptedException {
        Encoder failure = Message.failure(error);
        peers.dismiss(failure);
        Set<Integer> told = new HashSet<>(members.keySet());
        told.add(refused);
        long endNanos = RunningClock.nanoTime() + LINGER_NANOS;
        while (told.size() < ranks && endNanos - RunningClock.nanoTime() > 0) {
            if (peers.next(endNanos - RunningClock.nanoTime()) instanceof Event.Call call) {
                // A rank that has heard already is here for its next attempt.
                boolean isNews = call instanceof Event.Joined joined
                        && told.add(joined.request().member().rank());
                call.connection().closeWith(isNews ? failure : Message.RETRY.start());
            }
        }
        return error;
    }

    private Optional<String> conflict(Member member, Member self) {
        Member twin = members.get(member.rank());
        if (twin != null && member.worldSize() == self.worldSize()) {
            return Optional.of("duplicate rank " + member.rank() + ": both " + twin.process() + " and "
                    + member.process() + " claim it; give each process its own RANK, and each job its own address");
        }
        return difference(member, self);
    }

    private static Optional<String> difference(Member member, Member self) {
        String name = "rank " + member.rank() + " (" + member.process() + ")";
        if (member.worldSize() != self.worldSize()) {
            return Optional.of(name + " has the world size " + member.worldSize() + ", but rank 0 has "
                    + self.worldSize() + "; give all ranks the same WORLD_SIZE, and each job its own address");
        }
        if (!member.backend().equals(self.backend())) {
            return Optional.of(name + " has the backend " + member.backend() + ", but rank 0 has " + self.backend()
                    + "; give all ranks the same RANKWIRE_BACKEND");
        }
        if (!member.host().equals(self.host()) && member.listensOnLoopback()) {
            return Optional.of(name + " is on another host, but listens on loopback; set RANKWIRE_NETWORK_INTERFACE");
        }
        return Optional.empty();
    }
}
