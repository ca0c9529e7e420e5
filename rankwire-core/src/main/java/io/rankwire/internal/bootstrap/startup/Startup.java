package io.rankwire.internal.bootstrap.startup;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.error.Failure;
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
 * @param method a TCP or a file method
 * @param slot tells apart the worlds that this process has open at once in one store
 * @param resources what the world keeps open until it ends
 */
public record Startup(
        Settings settings,
        Launch launch,
        InitMethod method,
        Limits limits,
        int slot,
        StartupDeadline deadline,
        Resources resources) {
    /** The steps of a start-up. */
    public interface Steps<T> {
        T run() throws IOException, InterruptedException;
    }

    /**
     * Starts the clock. {@link #run} must follow.
     *
     * @param protocol worlds of different protocols use different keys, and so are numbered apart
     * @param longestNanos shortens the timeout of the settings
     */
    public static Startup begin(Settings settings, String protocol, long longestNanos) {
        Launch launch = new Launch(settings);
        InitMethod method = launch.initMethod();
        Limits limits = settings.limits();
        Resources resources = new Resources();
        int slot = launch.sharesStore() ? WorldSlots.take(protocol + " " + method + " " + launch.rank(), resources) : 0;
        var deadline = new StartupDeadline(launch.rank(), method, Math.min(limits.timeoutNanos(), longestNanos));
        return new Startup(settings, launch, method, limits, slot, deadline, resources);
    }

    /** Runs the steps. If they fail, it hands the error to an action, closes the resources and throws it. */
    public <T> T run(Steps<T> steps, Consumer<RuntimeException> onFailure) {
        RuntimeException failure;
        boolean interrupted;
        try {
            return steps.run();
        } catch (InterruptedException | IOException | Decoder.Malformed e) {
            interrupted = Thread.interrupted() || e instanceof InterruptedException;
            failure = interrupted
                    ? new Failure.Interrupted("rank " + rank() + " was interrupted while it started at " + method)
                    : cannotStart(e.toString(), e);
        } catch (RuntimeException e) {
            interrupted = Thread.interrupted();
            failure = e;
        }
        onFailure.accept(failure);
        resources.close();
        // Any earlier, it would close the sockets before the peers have been told.
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
        throw failure;
    }

    public int rank() {
        return launch.rank();
    }

    public int size() {
        return launch.worldSize();
    }

    /** Returns the launcher's local rank, or else counts the lower ranks on this host. */
    public int localRank(List<Integer> hosts) {
        return launch.localRank().orElse(Collections.frequency(hosts.subList(0, rank()), hosts.get(rank())));
    }

    /** Returns the address of the interface that the settings name, if they do. */
    public Optional<InetAddress> chosenAddress() throws SocketException {
        String name = settings.networkInterface();
        return name == null ? Optional.empty() : Optional.of(Addresses.ofInterface(name, "the network interface"));
    }

    /** Returns whether the store outlives worlds, and so may hold the entries of earlier ones. */
    public boolean hasLaunchersStore() {
        return method instanceof InitMethod.Tcp tcp && tcp.hostedByLauncher();
    }

    /** Returns whether rank 0 is to host the store. One that is lost may then have been the last job's at that address. */
    public boolean hasRankZerosStore() {
        return method instanceof InitMethod.Tcp tcp && !tcp.hostedByLauncher();
    }

    public boolean hostsStore() {
        return rank() == 0 && hasRankZerosStore();
    }

    public Failure cannotStart(String reason) {
        return cannotStart(reason, null);
    }

    public Failure cannotStart(String reason, @Nullable Throwable cause) {
        return new Failure("rank " + rank() + " cannot start at " + method + ": " + reason, cause);
    }

    /** Returns the error of a job that no rank of it can start. */
    public Failure jobCannotStart(String reason) {
        return new Failure("the job at " + method + " cannot start: " + reason);
    }

    /** The words end a sentence that starts with the peer's name. */
    public Failure.PeerLost lost(int peer, String how) {
        return new Failure.PeerLost(peer, "the job at " + method + " cannot start, because rank " + peer + " " + how);
    }
}
