package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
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

/** Rank 0's start-up: publishes its address, lets the others in, and checks that they are one job. */
final class Leader {
    private static final long NOTICE_NANOS = 100_000_000;

    /** Ranks that were started with the others, and are still looking for rank 0, find it within this time. */
    private static final long LINGER_NANOS = 2_000_000_000;

    private static final Duration RIVAL_LIMIT = Duration.ofSeconds(1);

    private final Startup startup;
    private final SortedMap<Integer, Member> members = new ConcurrentSkipListMap<>();

    Leader(Startup startup) {
        this.startup = startup;
    }

    List<Member> gather() throws IOException, InterruptedException {
        if (startup.method instanceof InitMethod.Tcp tcp && !tcp.hostedByLauncher()) {
            // It stays up, so that a latecomer or another job on this port is told so instead of left waiting.
            gatherAt(startup.resources.add(host(tcp)));
        } else {
            try (Directory directory = reach()) {
                gatherAt(directory);
            }
        }
        Encoder table = Notice.TABLE.start();
        table.putList(members.values(), member -> member.write(table));
        startup.connections.values().forEach(connection -> connection.sendIfAlive(table));
        return List.copyOf(members.values());
    }

    private Directory host(InitMethod.Tcp at) throws IOException {
        try {
            return Directory.host(at, startup.settings, Duration.ofNanos(Handshake.LIMIT_NANOS), this::onRefusal);
        } catch (Failure e) {
            if (e.getCause() instanceof BindException) {
                Optional<Failure> refusal = askWhoHasThePort();
                if (refusal.isPresent()) {
                    throw new Failure(
                            startup.cannotStart() + "the port is in use; "
                                    + refusal.get().getMessage(),
                            e);
                }
            }
            throw new Failure(startup.cannotStart() + e.getMessage(), e);
        }
    }

    private void onRefusal(String client) {
        String advice = startup.token.advice();
        if (client.endsWith("no token")) {
            advice = "if that is a PyTorch rank, give every Java rank RANKWIRE_BACKEND=gloo";
        } else if (client.endsWith("version of Rankwire")) {
            advice = "use the same version everywhere";
        }
        startup.patience.onTurnedAway(client, advice);
    }

    private Optional<Failure> askWhoHasThePort() throws IOException {
        try (Directory directory = Directory.open(startup.method, startup.settings, 0, RIVAL_LIMIT)) {
            Member self = startup.listen(directory);
            return directory.verify(directory.awaitEntry(RIVAL_LIMIT)).flatMap(rival -> askRival(rival, self));
        } catch (Failure notOurs) {
            return Optional.empty();
        }
    }

    /** Joins another rank 0, if it is alive, so that both can name the conflict. */
    private Optional<Failure> askRival(Member rival, Member self) {
        try (Connection connection = startup.call(rival, RIVAL_LIMIT.toNanos())) {
            connection.send(self.write(Listener.Purpose.JOIN.start()));
            Decoder reply = connection.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
            return reply.getEnum(Notice.class) == Notice.FAILURE
                    ? Optional.of(Notice.readFailure(reply))
                    : Optional.empty();
        } catch (IOException | Decoder.Malformed gone) {
            return Optional.empty();
        }
    }

    private Directory reach() {
        while (true) {
            try {
                return Directory.open(startup.method, startup.settings, startup.slot, startup.patience.slice());
            } catch (Failure.Timeout e) {
                startup.patience.check("the launcher's store");
            }
        }
    }

    private void gatherAt(Directory directory) throws IOException, InterruptedException {
        Member self = startup.listen(directory);
        members.put(0, self);
        startup.reception().introduce(members.values());
        Publication publication = new Publication(directory, self, startup);
        byte[] entry;
        do {
            entry = directory.entry();
            checkAbandoned(entry, self, directory);
        } while (!publication.replace(entry));
        try {
            admitAll(self, directory, publication);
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
            new Doubts(startup).raiseFor(RIVAL_LIMIT, directory);
        }
    }

    private void admitAll(Member self, Directory directory, Publication publication) throws InterruptedException {
        GlooLookout lookout = new GlooLookout(startup);
        long noticedNanos = System.nanoTime();
        while (members.size() < startup.size) {
            Events.Event event = startup.events.next(NOTICE_NANOS);
            if (event != null) {
                handle(event, self);
            }
            if (System.nanoTime() - noticedNanos >= NOTICE_NANOS && members.size() < startup.size) {
                noticedNanos = System.nanoTime();
                Encoder notice = missingNotice();
                startup.connections.values().forEach(connection -> connection.sendIfAlive(notice));
                publication.maintain();
                Optional<Failure> foreign = lookout.look(directory, rank -> !members.containsKey(rank));
                if (foreign.isPresent()) {
                    // Gloo's ranks will never call, so this lingers only if there is a rank besides.
                    throw tellEverybody(foreign.get(), 0, startup.size - 1);
                }
                startup.patience.check(missing());
            }
        }
    }

    private String missing() {
        return Words.ranks(IntStream.range(0, startup.size)
                .filter(rank -> !members.containsKey(rank))
                .boxed()
                .toList());
    }

    private Encoder missingNotice() {
        return Notice.MISSING.start().putText(missing() + startup.patience.turnedAway());
    }

    private void handle(Events.Event event, Member self) throws InterruptedException {
        switch (event) {
            case Events.Joined(Member member, Connection connection) -> {
                Optional<String> conflict = conflict(member, self);
                if (conflict.isPresent()) {
                    var error = new Failure("the job at " + startup.method + " cannot start: " + conflict.get());
                    connection.sendIfAlive(Notice.failure(error));
                    connection.close();
                    throw tellEverybody(error, member.rank(), Math.max(startup.size, member.worldSize()));
                }
                members.put(member.rank(), member);
                connection.sendIfAlive(missingNotice());
                startup.adopt(member.rank(), connection);
                startup.pulse.add(connection);
            }
            case Events.Received(int rank, Notice notice, Decoder body) ->
                throw notice == Notice.FAILURE ? Notice.readFailure(body) : startup.lost(rank, "sent " + notice);
            case Events.Lost(int rank) -> throw startup.lost(rank, "died while it waited for " + missing());
            case Events.Silent(int rank) -> throw startup.silent(rank);
            case Events.Called called -> called.connection().close();
            case Events.Refused refused -> throw tellEverybody(refused.reason(), refused.rank(), startup.size);
        }
    }

    /** A rank that found rank 0 gone would wait for it until the timeout, and never learn of the disagreement. */
    private Failure tellEverybody(Failure error, int refused, int ranks) throws InterruptedException {
        Encoder notice = Notice.failure(error);
        startup.dismissPeers(notice);
        Set<Integer> told = new HashSet<>(members.keySet());
        told.add(refused);
        long endNanos = System.nanoTime() + LINGER_NANOS;
        while (told.size() < ranks && endNanos - System.nanoTime() > 0) {
            Events.Event event = startup.events.next(endNanos - System.nanoTime());
            if (event instanceof Events.Joined(Member member, Connection connection)) {
                // A rank that has heard already is here for its next attempt.
                connection.sendIfAlive(told.add(member.rank()) ? notice : Notice.RETRY.start());
                connection.close();
            } else if (event instanceof Events.Called called) {
                called.connection().close();
            }
        }
        return error;
    }

    private Optional<String> conflict(Member member, Member self) {
        String name = "rank " + member.rank() + " (" + member.process() + ")";
        if (member.worldSize() != self.worldSize()) {
            return Optional.of(name + " has the world size " + member.worldSize() + ", but rank 0 has "
                    + self.worldSize() + "; give all ranks the same WORLD_SIZE, and each job its own address");
        }
        Member twin = members.get(member.rank());
        if (twin != null) {
            return Optional.of("duplicate rank " + member.rank() + ": both " + twin.process() + " and "
                    + member.process() + " claim it; give each process its own RANK, and each job its own address");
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
