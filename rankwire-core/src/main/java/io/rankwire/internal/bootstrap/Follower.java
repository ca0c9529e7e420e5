package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.directory.Directory;
import io.rankwire.internal.bootstrap.directory.EntryProbe;
import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.store.GlooDetector;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The start-up of a rank other than 0: finds rank 0, which may start later, and waits there for the table of ranks. */
final class Follower {
    private static final long FIRST_RETRY_MILLIS = 2;
    private static final long LAST_RETRY_MILLIS = 200;

    private final Startup startup;
    private final Peers peers;
    private final RankPort port;
    private final GlooDetector gloo;
    private final EntryProbe probe;
    private @Nullable JobStore store;
    private String missing = "rank 0";

    Follower(Startup startup, Peers peers, RankPort port) {
        this.startup = startup;
        this.peers = peers;
        this.port = port;
        this.gloo = new GlooDetector(startup);
        this.probe = new EntryProbe(startup, port.token);
    }

    List<Member> join() throws IOException, InterruptedException {
        try {
            Connection leader = tryToJoin();
            for (long millis = FIRST_RETRY_MILLIS; leader == null; millis = Math.min(2 * millis, LAST_RETRY_MILLIS)) {
                startup.deadline().check(missing);
                Thread.sleep(millis);
                leader = tryToJoin();
            }
            peers.add(0, leader);
            List<Member> members = awaitTable(leader);
            peers.follow(0);
            return members;
        } finally {
            closeStore();
        }
    }

    private void closeStore() {
        if (store != null) {
            store.close();
            store = null;
        }
    }

    /** Returns the connection to a rank 0 that has let this rank in, if there is one yet. */
    private @Nullable Connection tryToJoin() throws IOException {
        try {
            store = store != null
                    ? store
                    : JobStore.open(startup, port.token, startup.deadline().slice());
        } catch (Failure.Timeout e) {
            missing = "rank 0 (" + e.getMessage() + ")";
            return null;
        }
        Member self = port.listen(store);
        Optional<Member> leader = awaitLeader(store);
        if (leader.isEmpty()) {
            probe.check();
            return null;
        }
        return introduce(self, leader.get());
    }

    /** Returns nothing if the store's entry will not do, or if the store is lost. */
    private Optional<Member> awaitLeader(JobStore open) {
        Directory directory = new Directory(open, startup, port.token);
        while (true) {
            Optional<Failure> foreign = gloo.look(open, rank -> rank != startup.rank());
            if (foreign.isPresent()) {
                throw foreign.get();
            }
            try {
                Optional<byte[]> entry = directory.awaitEntry(
                        Collections.min(List.of(startup.deadline().slice(), GlooDetector.INTERVAL)));
                if (entry.isPresent()) {
                    return verify(entry.get(), open, directory);
                }
            } catch (Failure.Interrupted e) {
                throw e;
            } catch (Failure storeLost) {
                // It may have been the store of the last job at this address.
                closeStore();
                return Optional.empty();
            }
            missing = "rank 0";
            startup.deadline().check(missing);
        }
    }

    private Optional<Member> verify(byte[] entry, JobStore open, Directory directory) {
        if (startup.hasRankZerosStore() && !open.isAuthenticated()) {
            // It is PyTorch's or a stranger's, and is looked at only for signs of PyTorch.
            missing = "rank 0 (what listens there does not know the token)";
            closeStore();
            return Optional.empty();
        }
        Optional<Member> leader = directory.verify(entry);
        if (leader.isEmpty() && entry.length > 0) {
            missing = "rank 0 (the address in the store is not signed with this rank's token)";
            probe.probe(entry, directory);
        }
        return leader;
    }

    private @Nullable Connection introduce(Member self, Member leader) {
        if (leader.listensOnLoopback() && !leader.host().equals(self.host())) {
            throw startup.cannotStart("rank 0 is on another host, but listens on loopback; "
                    + "set RANKWIRE_NETWORK_INTERFACE on every rank to the interface that joins the hosts");
        }
        Connection connection = null;
        boolean admitted = false;
        try {
            connection = port.call(
                    leader,
                    self.write(Request.JOIN.start()),
                    startup.deadline().slice().toNanos());
            Decoder reply = connection.receive(
                    Connection.SMALL_BYTES, startup.limits().heartbeatTimeoutNanos() + Handshake.LIMIT_NANOS);
            Message kind = reply.getEnum(Message.class);
            if (kind == Message.FAILURE) {
                throw Message.readFailure(reply);
            }
            missing = kind == Message.MISSING
                    ? reply.getText()
                    : "rank 0, which is still in an earlier job (" + leader.process() + ")";
            admitted = kind == Message.MISSING;
        } catch (IOException | Decoder.Malformed e) {
            missing = "rank 0, which does not answer at " + Addresses.text(port.addressOf(leader)) + " ("
                    + e.getMessage() + ")";
        } finally {
            if (connection != null && !admitted) {
                connection.close();
            }
        }
        return admitted ? connection : null;
    }

    private List<Member> awaitTable(Connection leader) throws InterruptedException {
        while (true) {
            Decoder body;
            try {
                body = leader.receive(Connection.LARGE_BYTES, peers.silenceNanos);
            } catch (SocketTimeoutException e) {
                throw peers.silent(0);
            } catch (IOException e) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                throw startup.lost(0, "died while it waited for " + missing);
            }
            switch (body.getEnum(Message.class)) {
                case FAILURE -> throw Message.readFailure(body);
                case ALIVE -> {}
                case MISSING -> missing = body.getText();
                case TABLE -> {
                    return checked(body.getList(() -> Member.read(body)));
                }
                default -> throw new Decoder.Malformed("an unexpected message");
            }
            startup.deadline().check(missing);
        }
    }

    private List<Member> checked(List<Member> members) {
        for (int rank = 0; rank < startup.size(); rank++) {
            if (members.size() != startup.size() || members.get(rank).rank() != rank) {
                throw new Decoder.Malformed("a table of other ranks");
            }
        }
        return members;
    }
}
