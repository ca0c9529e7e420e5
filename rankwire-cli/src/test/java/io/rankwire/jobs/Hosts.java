package io.rankwire.jobs;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Hosts 0 and 1: network namespaces joined by two cables, and to nothing else. Each lives only as long as the processes
 * in it, so a test that is killed leaves nothing for long.
 */
final class Hosts implements AutoCloseable {
    /** The cables. Host N has the address N + 1 in each one's subnet. */
    enum Cable {
        FRONT("front0", "192.0.2."),
        BACK("back0", "198.51.100.");

        final String device;
        private final String subnet;

        Cable(String device, String subnet) {
            this.device = device;
            this.subnet = subnet;
        }

        String addressOf(int host) {
            return subnet + (host + 1);
        }
    }

    private final List<Running> keepers = new ArrayList<>();

    /** Skips the test where namespaces cannot be made. */
    Hosts() {
        Result probe = shell("unshare --net ip link add end0 type veth peer name end1 && command -v nsenter")
                .run();
        assumeTrue(probe.exitCode() == 0, "cannot make network namespaces with a veth pair: " + probe.err());
        try {
            for (int host = 0; host < 2; host++) {
                keepers.add(shell("exec unshare --net sh -c 'ip link set lo up && echo ready && exec sleep 300'")
                        .deadline(Duration.ofMinutes(5))
                        .start());
                keepers.getLast().awaitOutput("^ready");
            }
            for (Cable cable : Cable.values()) {
                run(0, "ip link add %s type veth peer name %<s netns %d".formatted(cable.device, pid(1)));
                for (int host = 0; host < 2; host++) {
                    run(
                            host,
                            "ip addr add %s/24 dev %s && ip link set %<s up"
                                    .formatted(cable.addressOf(host), cable.device));
                }
            }
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    private static Command shell(String script) {
        return Command.of("/bin/sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; " + script);
    }

    private long pid(int host) {
        return keepers.get(host).handle().pid();
    }

    private void run(int host, String script) {
        shell("nsenter --net --target " + pid(host) + " sh -c '" + script + "'")
                .run()
                .assertSuccess();
    }

    /** Returns the words of a command that runs another on a host. */
    List<Object> on(int host, List<Object> words) {
        return Stream.concat(Stream.of("nsenter", "--net", "--target", pid(host)), words.stream())
                .toList();
    }

    /** From now on packets vanish, and neither end's sockets hear of it. */
    void cut(Cable cable) {
        run(1, "ip link set " + cable.device + " down");
    }

    @Override
    public void close() {
        keepers.forEach(Running::close);
    }
}
