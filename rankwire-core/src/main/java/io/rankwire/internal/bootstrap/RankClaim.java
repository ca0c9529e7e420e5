package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.directory.Directory;
import io.rankwire.internal.bootstrap.inspect.RankLabel;
import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Finds out, while a process waits to join, whether another holds its rank.
 *
 * <p>Each process leaves its address in the store under its rank. One that finds another's there asks it, and the holder
 * answers for itself, so this works whatever has become of rank 0. A holder that is silent may be frozen and about to be
 * replaced, so the wait goes on and it is asked again. Where the store has ended before the job, the holder is looked for
 * among this host's processes.
 */
final class RankClaim {
    /** How long a process waits before it searches its host. Most start-ups are over by then. */
    static final Duration SEARCH_DELAY = Duration.ofMillis(500);

    private static final long CALL_LIMIT_NANOS = 300_000_000;
    private static final long INTERVAL_NANOS = 250_000_000;
    private static final long SILENT_INTERVAL_NANOS = 1_500_000_000;

    private final Startup startup;
    private final RankPort port;
    private final Joining joining;
    private Deadline nextLook = Deadline.afterNanos(0);
    private @Nullable List<RankLabel> neighbours;
    private boolean taken;

    RankClaim(Startup startup, RankPort port, Joining joining) {
        this.startup = startup;
        this.port = port;
        this.joining = joining;
    }

    /** Throws if another process holds the rank, or if the job has ended. It does nothing if it has just looked. */
    void check(@Nullable JobStore store) {
        if (joining.ownRoll != null || !nextLook.hasPassed()) {
            return;
        }
        nextLook = Deadline.afterNanos(INTERVAL_NANOS);
        Optional<Failure> refusal;
        try {
            refusal = store == null ? Optional.empty() : lookIn(store).or(() -> LauncherNotes.endOfJob(startup, store));
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure storeLost) {
            // The start-up deals with that.
            return;
        }
        refusal = refusal.or(() -> lookOnHost(store));
        if (refusal.isPresent()) {
            throw refusal.get();
        }
    }

    private Optional<Failure> lookIn(JobStore store) {
        Member self = port.service().self;
        Directory directory = new Directory(store, startup, port.token);
        byte[] claim = directory.claim(self);
        Member holder = directory.verifyClaim(claim, self).orElse(null);
        taken = holder != null && holder.identity() == self.identity();
        if (taken) {
            return Optional.empty();
        }
        try {
            if (holder != null) {
                return ask(port.addressOf(holder), holder.identity(), false);
            }
        } catch (SocketTimeoutException silent) {
            nextLook = Deadline.afterNanos(SILENT_INTERVAL_NANOS);
            return Optional.empty();
        } catch (IOException gone) {
            // Its place is free.
        }
        taken = directory.replaceClaim(claim, self);
        if (taken && holder != null) {
            joining.holdsRank = true;
        }
        return Optional.empty();
    }

    /** A file is removed once its job has formed, and rank 0's store ends with rank 0. */
    private Optional<Failure> lookOnHost(@Nullable JobStore store) {
        boolean mayHaveEnded =
                store == null ? startup.hasRankZerosStore() : startup.method() instanceof InitMethod.File;
        if (!mayHaveEnded || startup.deadline().elapsed().compareTo(SEARCH_DELAY) < 0) {
            return Optional.empty();
        }
        if (neighbours == null) {
            neighbours = RankLabel.ofOtherProcesses(startup.method(), startup.rank());
        }
        return neighbours.stream().flatMap(label -> ask(label).stream()).findFirst();
    }

    /** Two processes that both wait would find each other this way, and both give up. So only a running rank counts. */
    private Optional<Failure> ask(RankLabel label) {
        InetSocketAddress address = label.address();
        try {
            return address == null ? Optional.empty() : ask(address, label.identity(), true);
        } catch (SocketTimeoutException silent) {
            nextLook = Deadline.afterNanos(SILENT_INTERVAL_NANOS);
            return Optional.empty();
        } catch (IOException | Failure goneOrAnotherJobs) {
            return Optional.empty();
        }
    }

    private Optional<Failure> ask(InetSocketAddress address, long identity, boolean onlyIfRunning) throws IOException {
        Encoder request = port.describe("", 0, 0).write(Request.CLAIM.start()).putBoolean(onlyIfRunning);
        try (Connection connection = port.call(address, identity, request, CALL_LIMIT_NANOS)) {
            Decoder reply = connection.receive(Connection.SMALL_BYTES, SILENT_INTERVAL_NANOS);
            return reply.getEnum(Message.class) == Message.FAILURE
                    ? Optional.of(Message.readFailure(reply))
                    : Optional.empty();
        } catch (Decoder.Malformed e) {
            throw new ProtocolException(e.getMessage());
        }
    }

    /** Records that this process has been given the rank, whoever claimed it before. */
    void take(@Nullable JobStore store) {
        try {
            if (store != null && (!taken || joining.isRepair)) {
                new Directory(store, startup, port.token).setClaim(port.service().self);
                taken = true;
            }
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure storeLost) {
            // Then no other process can come in either.
        }
    }
}
