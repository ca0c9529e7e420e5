package io.rankwire.internal.bootstrap.startup;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import java.io.IOException;
import java.net.InetAddress;
import java.net.SocketException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One rank's attempt to join a world of several processes, on any backend.
 *
 * @param resources what the world keeps open until it ends
 */
public record Startup(
        MeetingPlace place, int rank, int size, Limits limits, StartupDeadline deadline, Resources resources) {
    /** The steps of a start-up. */
    public interface Steps<T> {
        T run() throws IOException, InterruptedException;
    }

    /**
     * Starts the clock of a world that no other succeeds. {@link #run} must follow.
     *
     * @param protocol see {@link MeetingPlace}
     * @param longestNanos shortens the timeout of the settings
     */
    public static Startup begin(Settings settings, String protocol, long longestNanos) {
        Startup startup = begin(new MeetingPlace(settings, protocol), longestNanos);
        startup.resources.add(startup.place);
        return startup;
    }

    /** Starts the clock of a process that has its rank from its launcher. The caller closes the place. */
    public static Startup begin(MeetingPlace place, long longestNanos) {
        long timeoutNanos = Math.min(place.settings.limits().timeoutNanos(), longestNanos);
        return begin(place, place.launch.rank(), place.launch.worldSize(), timeoutNanos);
    }

    public static Startup begin(MeetingPlace place, int rank, int size, long timeoutNanos) {
        var deadline = new StartupDeadline(rank, place.method, timeoutNanos);
        return new Startup(place, rank, size, place.settings.limits(), deadline, new Resources());
    }

    /** Returns another attempt within the same deadline. */
    public Startup again() {
        return new Startup(place, rank, size, limits, deadline, new Resources());
    }

    /** Runs the steps. If they fail, it hands the error to an action, closes the resources and throws it. */
    public <T> T run(Steps<T> steps, Consumer<RuntimeException> onFailure) {
        RuntimeException failure;
        boolean interrupted;
        try (var _ = new RunningClock.Ticker()) {
            return steps.run();
        } catch (InterruptedException | IOException | Decoder.Malformed e) {
            interrupted = Thread.interrupted() || e instanceof InterruptedException;
            failure = interrupted
                    ? new Failure.Interrupted("rank " + rank + " was interrupted while it started at " + method())
                    : cannotStart(e.toString(), e);
        } catch (RuntimeException e) {
            interrupted = Thread.interrupted();
            failure = e;
        } catch (Error e) {
            onFailure.accept(cannotStart(e.toString(), e));
            resources.close();
            throw e;
        }
        onFailure.accept(failure);
        resources.close();
        // Any earlier, it would close the sockets before the peers have been told.
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        throw failure;
    }

    public Settings settings() {
        return place.settings;
    }

    public Launch launch() {
        return place.launch;
    }

    /** Returns a TCP or a file method. */
    public InitMethod method() {
        return place.method;
    }

    /** Returns a number that tells apart the worlds that this process has open at once in one store. */
    public int slot() {
        return place.slot;
    }

    /** Returns the launcher's local rank, or else counts the lower ranks on this host. */
    public int localRank(List<Integer> hosts) {
        return launch().localRank().orElse(Collections.frequency(hosts.subList(0, rank()), hosts.get(rank())));
    }

    /** Returns the address of the interface that the settings name, if they do. */
    public Optional<InetAddress> chosenAddress() throws SocketException {
        String name = settings().networkInterface();
        return name == null ? Optional.empty() : Optional.of(Addresses.ofInterface(name, "the network interface"));
    }

    /** Returns whether the store outlives worlds, and so may hold the entries of earlier ones. */
    public boolean hasLaunchersStore() {
        return method() instanceof InitMethod.Tcp tcp && tcp.hostedByLauncher();
    }

    /** Returns whether rank 0 is to host the store. One that is lost may then have been the last job's at that address. */
    public boolean hasRankZerosStore() {
        return method() instanceof InitMethod.Tcp tcp && !tcp.hostedByLauncher();
    }

    public boolean hostsStore() {
        return rank() == 0 && hasRankZerosStore();
    }

    public Failure cannotStart(String reason) {
        return cannotStart(reason, null);
    }

    public Failure cannotStart(String reason, @Nullable Throwable cause) {
        return new Failure("rank " + rank() + " cannot start at " + method() + ": " + reason, cause);
    }

    /** Returns the error of a job that no rank of it can start. */
    public Failure jobCannotStart(String reason) {
        return new Failure("the job at " + method() + " cannot start: " + reason);
    }

    /** The words end a sentence that starts with the peer's name. */
    public Failure.PeerLost lost(int peer, String how) {
        return new Failure.PeerLost(peer, "the job at " + method() + " cannot start, because rank " + peer + " " + how);
    }
}
