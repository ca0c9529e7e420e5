package io.rankwire.cuda;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/**
 * Where NCCL would listen. Even on one host each communicator starts over TCP, on an interface that only the environment
 * chooses, and by default NCCL prefers almost any to loopback.
 */
final class NcclSockets {
    private static final String INTERFACES = "NCCL_SOCKET_IFNAME";

    /** An address, whose subnet chooses the interface in spite of the other variable. */
    private static final String ROOT_ADDRESS = "NCCL_COMM_ID";

    private NcclSockets() {}

    /**
     * Returns false if the choice is left to NCCL, and nothing needs more than loopback.
     *
     * @throws Failure if the job or the environment asks for more
     */
    static boolean stayOnLoopback(Communicator world, Map<String, String> environment) {
        if (world.size() == 1) {
            return true;
        }
        for (int peer = 0; peer < world.size(); peer++) {
            if (world.host(peer) != world.host(world.rank())) {
                throw refusal(world, "rank " + peer + " is on another host", "use the default backend");
            }
        }
        if (!environment.getOrDefault(ROOT_ADDRESS, "").isEmpty()) {
            throw refusal(world, ROOT_ADDRESS + " is \"" + environment.get(ROOT_ADDRESS) + "\"", "unset that");
        }
        String names = environment.getOrDefault(INTERFACES, "");
        if (!names.isBlank() && !nameOnlyLoopback(names)) {
            throw refusal(world, INTERFACES + " is \"" + names + "\"", "set " + INTERFACES + " to \"=lo\"");
        }
        return !names.isBlank();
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

    private static Failure refusal(Communicator world, String reason, String alternative) {
        return new Failure(world.who() + ": the backend \"nccl\" cannot start: " + reason
                + ", but NCCL's sockets have neither authentication nor encryption, so they stay on loopback. If you trust"
                + " everybody on the network, set RANKWIRE_TRUSTED_NETWORK=true on every rank; or else " + alternative);
    }
}
