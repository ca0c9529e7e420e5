package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The start-up of a rank other than 0: finds rank 0, which may start later, and waits there for the table of ranks. */
final class Follower {
    private static final long FIRST_RETRY_MILLIS = 2;
    private static final long LAST_RETRY_MILLIS = 200;

    private final Startup startup;
    private final GlooLookout lookout;
    private final Doubts doubts;
    private @Nullable Directory directory;
    private String missing = "rank 0";

    Follower(Startup startup) {
        this.startup = startup;
        this.lookout = new GlooLookout(startup);
        this.doubts = new Doubts(startup);
    }

    List<Member> join() throws IOException, InterruptedException {
        try {
            Connection leader = tryToJoin();
            for (long millis = FIRST_RETRY_MILLIS; leader == null; millis = Math.min(2 * millis, LAST_RETRY_MILLIS)) {
                startup.patience.check(missing);
                Thread.sleep(millis);
                leader = tryToJoin();
            }
            startup.connections.put(0, leader);
            startup.pulse.add(leader);
            List<Member> members = awaitTable(leader);
            startup.adopt(0, leader);
            return members;
        } finally {
            closeDirectory();
        }
    }

    private void closeDirectory() {
        if (directory != null) {
            directory.close();
            directory = null;
        }
    }

    /** Returns the connection to a rank 0 that has let this rank in, if there is one yet. */
    private @Nullable Connection tryToJoin() throws IOException {
        try {
            if (directory == null) {
                directory = Directory.open(startup.method, startup.settings, startup.slot, startup.patience.slice());
            }
        } catch (Failure.Timeout e) {
            missing = "rank 0 (" + e.getMessage() + ")";
            return null;
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure e) {
            throw new Failure(startup.cannotStart() + startup.token.explain(e), e);
        }
        Member self = startup.listen(directory);
        Optional<Member> leader = awaitLeader(directory);
        if (leader.isEmpty()) {
            doubts.check();
        }
        return leader.isPresent() ? introduce(self, leader.get()) : null;
    }

    private Optional<Member> awaitLeader(Directory open) {
        while (true) {
            Optional<Failure> foreign = lookout.look(open, rank -> rank != startup.rank);
            if (foreign.isPresent()) {
                throw foreign.get();
            }
            try {
                Duration limit = Collections.min(List.of(startup.patience.slice(), GlooLookout.INTERVAL));
                byte[] entry = open.awaitEntry(limit);
                if (open.isForeign()) {
                    // It is looked at only for signs of PyTorch.
                    missing = "rank 0 (what listens there does not know the token)";
                    closeDirectory();
                    return Optional.empty();
                }
                Optional<Member> leader = open.verify(entry);
                if (leader.isEmpty() && entry.length > 0) {
                    missing = "rank 0 (the address in the store is not signed with this rank's token)";
                    doubts.raise(entry, open);
                }
                return leader;
            } catch (Failure.Timeout e) {
                missing = "rank 0";
                startup.patience.check(missing);
            } catch (Failure.Interrupted e) {
                throw e;
            } catch (Failure storeLost) {
                // It may have been the store of the last job at this address.
                closeDirectory();
                return Optional.empty();
            }
        }
    }

    private @Nullable Connection introduce(Member self, Member leader) {
        if (leader.listensOnLoopback() && !leader.host().equals(self.host())) {
            throw new Failure(startup.cannotStart() + "rank 0 is on another host, but listens on loopback; "
                    + "set RANKWIRE_NETWORK_INTERFACE on every rank to the interface that joins the hosts");
        }
        Connection connection = null;
        try {
            connection = startup.call(leader, startup.patience.slice().toNanos());
            connection.send(self.write(Listener.Purpose.JOIN.start()));
            Decoder reply = connection.receive(
                    Connection.SMALL_BYTES, startup.limits.heartbeatTimeoutNanos() + Handshake.LIMIT_NANOS);
            Notice notice = reply.getEnum(Notice.class);
            if (notice == Notice.FAILURE) {
                throw Notice.readFailure(reply);
            }
            if (notice == Notice.MISSING) {
                missing = reply.getText();
                Connection admitted = connection;
                connection = null;
                return admitted;
            }
            missing = "rank 0, which is still in an earlier job (" + leader.process() + ")";
        } catch (IOException | Decoder.Malformed e) {
            missing = "rank 0, which does not answer at " + Addresses.text(leader.socketAddress(startup.storeAddress))
                    + " (" + e.getMessage() + ")";
        } finally {
            if (connection != null) {
                connection.close();
            }
        }
        return null;
    }

    private List<Member> awaitTable(Connection leader) throws InterruptedException {
        while (true) {
            Decoder body;
            try {
                body = leader.receive(Connection.LARGE_BYTES, startup.silenceNanos());
            } catch (SocketTimeoutException e) {
                throw startup.silent(0);
            } catch (IOException e) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                throw startup.lost(0, "died while it waited for " + missing);
            }
            switch (body.getEnum(Notice.class)) {
                case FAILURE -> throw Notice.readFailure(body);
                case ALIVE -> {}
                case MISSING -> missing = body.getText();
                case TABLE -> {
                    return checked(body.getList(() -> Member.read(body)));
                }
                default -> throw new Decoder.Malformed("an unexpected notice");
            }
            startup.patience.check(missing);
        }
    }

    private List<Member> checked(List<Member> members) {
        for (int rank = 0; rank < startup.size; rank++) {
            if (members.size() != startup.size || members.get(rank).rank() != rank) {
                throw new Decoder.Malformed("a table of other ranks");
            }
        }
        return members;
    }
}
