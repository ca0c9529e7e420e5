package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Token;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.Host;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One rank's way into a world of several processes, and the state that its stages share.
 *
 * <p>Rank 0 publishes its address in the store ({@link Leader}). The others call it ({@link Follower}), and when all have,
 * it sends them the table of ranks. Then every pair connects and settles on a transport ({@link Mesh}). Whoever fails tells
 * the ranks that it is connected to, so they fail at once and for the same reason.
 */
final class Startup {
    /** A JVM that is still loading its classes stalls for longer than the shortest heartbeat timeouts. */
    private static final long MIN_SILENCE_NANOS = 2_000_000_000;

    /** How long a rank that lacks its backend looks for the others, only to tell them. */
    private static final long ERRAND_NANOS = 3_000_000_000L;

    final Settings settings;
    final Launch launch;
    final JobToken token;
    final int rank;
    final int size;
    final InitMethod method;
    final Limits limits;
    final Handshake handshake;
    final StartupDeadline patience;
    final Events events = new Events();
    final Heartbeat pulse = new Heartbeat();

    /** What the world keeps open until it ends. */
    final Resources resources = new Resources();

    /** The connections on which notices can still be sent, by rank. */
    final Map<Integer, Connection> connections = new TreeMap<>();

    final int slot;
    InetAddress storeAddress = InetAddress.getLoopbackAddress();

    private final Presence presence;
    private final @Nullable Failure missingBackend;
    private @Nullable InetAddress chosenAddress;
    private @Nullable Member self;
    private @Nullable Reception reception;

    Startup(Settings settings, @Nullable Failure missingBackend) {
        this.missingBackend = missingBackend;
        this.settings = settings;
        this.launch = new Launch(settings);
        this.rank = launch.rank();
        this.size = launch.worldSize();
        this.method = launch.initMethod();
        this.limits = settings.limits();
        this.token = launch.token();
        this.handshake = new Handshake(new Token(token.secret()), settings.trustedNetwork());
        this.slot = launch.sharesStore() ? Slots.take(method + " " + rank, resources) : 0;
        this.presence = resources.add(new Presence(rank, size, method, slot));
        long longestNanos = missingBackend == null ? Long.MAX_VALUE : ERRAND_NANOS;
        this.patience = new StartupDeadline(rank, method, Math.min(limits.timeoutNanos(), longestNanos));
    }

    Membership run() {
        try {
            String chosen = settings.networkInterface();
            chosenAddress = chosen == null ? null : Addresses.ofInterface(chosen, "the network interface");
            List<Member> members = meet();
            presence.onGathered(members.getFirst());
            reception().introduce(members);
            patience.expect("its links to the other ranks");
            return new Mesh(this, members).connect();
        } catch (InterruptedException e) {
            throw abandon(interrupted(), true);
        } catch (IOException | Decoder.Malformed e) {
            boolean interrupted = Thread.interrupted();
            throw abandon(interrupted ? interrupted() : new Failure(cannotStart() + e, e), interrupted);
        } catch (RuntimeException e) {
            throw abandon(e, Thread.interrupted());
        }
    }

    /** A missing backend is this rank's error however the meeting ends. The others see that the backends differ. */
    private List<Member> meet() throws IOException, InterruptedException {
        try {
            List<Member> members = rank == 0 ? new Leader(this).gather() : new Follower(this).join();
            if (missingBackend != null) {
                throw missingBackend;
            }
            return members;
        } catch (Failure e) {
            throw Objects.requireNonNullElse(missingBackend, e);
        }
    }

    String cannotStart() {
        return "rank " + rank + " cannot start at " + method + ": ";
    }

    private Failure.Interrupted interrupted() {
        return new Failure.Interrupted("rank " + rank + " was interrupted while it started at " + method);
    }

    /** The interrupt is set again only at the end, since it would close the sockets before the notices are out. */
    private RuntimeException abandon(RuntimeException cause, boolean interrupted) {
        Encoder notice = Notice.failure(cause);
        dismissPeers(notice);
        turnAway(notice);
        resources.close();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        return cause;
    }

    /** Gives the ranks that are connected a last notice. */
    void dismissPeers(Encoder notice) {
        pulse.close();
        for (Connection connection : connections.values()) {
            connection.sendIfAlive(notice);
            connection.close();
        }
        connections.clear();
    }

    /** Ends the queue of events, and gives the callers that are still in it a notice. */
    void turnAway(Encoder notice) {
        for (Events.Event event : events.close()) {
            Connection caller = event instanceof Events.Joined joined
                    ? joined.connection()
                    : event instanceof Events.Called called ? called.connection() : null;
            if (caller != null) {
                caller.sendIfAlive(notice);
                caller.close();
            }
        }
    }

    /** Starts to listen, the first time that a store has been reached. */
    Member listen(Directory directory) throws IOException {
        storeAddress = directory.storeAddress();
        if (self != null) {
            return self;
        }
        InetAddress address = chosenAddress != null ? chosenAddress : directory.ownAddress();
        Listener listener = resources.add(new Listener(address, handshake, size));
        self = new Member(
                rank,
                size,
                settings.backend(),
                settings.transport(),
                address == null ? "" : address.getHostAddress().replaceFirst("%.*", ""),
                listener.port(),
                listener.identity,
                Host.identity(),
                ProcessHandle.current().pid(),
                launch.job(),
                Terms.of(limits, size));
        reception = new Reception(self, method, events, patience, storeAddress);
        listener.start(rank, reception);
        presence.onListening(self);
        return self;
    }

    Reception reception() {
        return Objects.requireNonNull(reception);
    }

    Connection call(Member member, long limitNanos) throws IOException {
        return handshake.call(member.socketAddress(storeAddress), member.identity(), limitNanos);
    }

    /** Takes a connection on, and reads its notices from now on. */
    void adopt(int peer, Connection connection) {
        connections.put(peer, connection);
        events.follow(peer, connection, rank == 0 || peer == 0 ? silenceNanos() : Connection.NO_LIMIT);
    }

    /** Returns for how long a starting rank may be silent. */
    long silenceNanos() {
        return Math.max(MIN_SILENCE_NANOS, limits.heartbeatTimeoutNanos());
    }

    Failure.PeerLost silent(int peer) {
        return lost(peer, "has been silent for " + Words.duration(silenceNanos()));
    }

    Failure.PeerLost lost(int peer, String how) {
        return new Failure.PeerLost(peer, "the job at " + method + " cannot start, because rank " + peer + " " + how);
    }
}
