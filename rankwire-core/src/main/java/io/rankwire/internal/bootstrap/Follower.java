package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.directory.Directory;
import io.rankwire.internal.bootstrap.directory.EntryProbe;
import io.rankwire.internal.bootstrap.directory.GlooDetector;
import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.RankTable;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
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

    /** A call that was cut shorter would be taken for a rank 0 that does not answer. */
    private static final long MIN_CALL_NANOS = 200_000_000;

    private final Startup startup;
    private final Peers peers;
    private final RankPort port;
    private final Joining joining;
    private final RankClaim claim;
    private final GlooDetector gloo;
    private final EntryProbe probe;
    private @Nullable JobStore store;
    private String missing = "rank 0";

    Follower(Startup startup, Peers peers, RankPort port, Joining joining) {
        this.startup = startup;
        this.peers = peers;
        this.port = port;
        this.joining = joining;
        this.claim = new RankClaim(startup, port, joining);
        this.gloo = new GlooDetector(startup);
        this.probe = new EntryProbe(startup, port.token);
    }

    RankTable join() throws IOException, InterruptedException {
        try {
            Connection leader = tryToJoin();
            for (long millis = FIRST_RETRY_MILLIS; leader == null; millis = Math.min(2 * millis, LAST_RETRY_MILLIS)) {
                startup.deadline().check(missing);
                Thread.sleep(millis);
                leader = tryToJoin();
            }
            peers.add(0, leader);
            if (joining.isRepair && joining.ownRoll == null) {
                claim.take(store);
            }
            RankTable table = awaitTable(leader);
            peers.follow(0);
            claim.take(store);
            if (store != null && startup.place().keepsFile()) {
                startup.resources().add(store);
                store = null;
            }
            return table;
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
            store = store != null ? store : JobStore.open(startup, port.token, openingLimit());
        } catch (Failure.Timeout e) {
            missing = "rank 0 (" + e.getMessage() + ")";
            claim.check(null);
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

    /** A store that is not there may have ended with rank 0, so the holder of this rank is soon looked for elsewhere. */
    private Duration openingLimit() {
        Duration slice = startup.deadline().slice();
        boolean isFirst = startup.deadline().elapsed().compareTo(RankClaim.SEARCH_DELAY) < 0;
        return isFirst && startup.hasRankZerosStore() ? Collections.min(List.of(slice, RankClaim.SEARCH_DELAY)) : slice;
    }

    /** Returns nothing if the store's entry will not do, or if the store is lost. */
    private Optional<Member> awaitLeader(JobStore open) {
        Directory directory = new Directory(open, startup, port.token);
        while (true) {
            Optional<Failure> foreign = gloo.look(open, rank -> rank != startup.rank());
            if (foreign.isPresent()) {
                throw foreign.get();
            }
            claim.check(open);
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
        return leader.filter(found -> found.identity() != joining.formerLeader);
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
                    joining.request(self).write(),
                    Math.clamp(startup.deadline().slice().toNanos(), MIN_CALL_NANOS, peers.silenceNanos));
            Decoder reply = connection.receive(
                    Connection.SMALL_BYTES, startup.limits().heartbeatTimeoutNanos() + Handshake.LIMIT_NANOS);
            switch (reply.getEnum(Message.class)) {
                case FAILURE -> throw Message.readFailure(reply);
                case MISSING -> {
                    onMissing(reply);
                    admitted = true;
                }
                case WAIT -> {
                    missing = reply.getText();
                    joining.hasWaited = true;
                    joining.holdsRank = true;
                }
                default -> missing = "rank 0, which is still in an earlier job (" + leader.process() + ")";
            }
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

    private void onMissing(Decoder report) {
        missing = report.getText();
        if (report.getBoolean()) {
            joining.onAdmittedToRepair();
        }
    }

    private RankTable awaitTable(Connection leader) throws InterruptedException {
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
                case RETRY -> throw peers.calledOff(0);
                case MISSING -> onMissing(body);
                case TABLE -> {
                    return RankTable.read(body, startup.size());
                }
                default -> throw new Decoder.Malformed("an unexpected message");
            }
            startup.deadline().check(missing);
        }
    }
}
