package io.rankwire.cuda;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Where NCCL would listen. Even on one host each communicator starts over TCP, on an interface that only the environment
 * chooses, and by default NCCL prefers almost any to loopback.
 */
final class NcclSockets {
    private static final String INTERFACES = "NCCL_SOCKET_IFNAME";

    /** An address, whose subnet chooses the interface in spite of the other variable. */
    private static final String ROOT_ADDRESS = "NCCL_COMM_ID";

    private NcclSockets() {}

    /** Returns why the job or the environment asks for more than loopback, and what to do about it. */
    static Optional<String> whyBeyondLoopback(Communicator world, Map<String, String> environment) {
        if (world.size() == 1) {
            return Optional.empty();
        }
        for (int peer = 0; peer < world.size(); peer++) {
            if (world.host(peer) != world.host(world.rank())) {
                return reason("rank " + peer + " is on another host", "set RANKWIRE_BACKEND=rankwire");
            }
        }
        if (!environment.getOrDefault(ROOT_ADDRESS, "").isEmpty()) {
            return reason(ROOT_ADDRESS + " is \"" + environment.get(ROOT_ADDRESS) + "\"", "unset that");
        }
        String names = environment.getOrDefault(INTERFACES, "");
        return names.isBlank() || nameOnlyLoopback(names)
                ? Optional.empty()
                : reason(INTERFACES + " is \"" + names + "\"", "set " + INTERFACES + " to \"=lo\"");
    }

    /** Returns whether NCCL would choose for itself. */
    static boolean areUnconfined(Communicator world, Map<String, String> environment) {
        return world.size() > 1 && environment.getOrDefault(INTERFACES, "").isBlank();
    }

    /** NCCL takes "lo" as a prefix, and "=lo" as a whole name. */
    private static boolean nameOnlyLoopback(String names) {
        try {
            List<NetworkInterface> all = Collections.list(NetworkInterface.getNetworkInterfaces());
            return names.equals("=lo")
                    || (names.equals("lo")
                            && all.stream().map(NetworkInterface::getName).noneMatch(name -> name.matches("lo[^:].*")));
        } catch (SocketException e) {
            throw new Failure("the backend \"nccl\" cannot start: cannot list the network interfaces", e);
        }
    }

    private static Optional<String> reason(String fact, String alternative) {
        return Optional.of(fact
                + ", but NCCL's sockets have neither authentication nor encryption, so they stay on loopback. If you trust"
                + " everybody on the network, set RANKWIRE_TRUSTED_NETWORK=true on every rank; or else " + alternative);
    }
}
