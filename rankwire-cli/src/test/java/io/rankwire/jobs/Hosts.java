package io.rankwire.jobs;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import io.rankwire.cli.testing.Command;
import io.rankwire.cli.testing.Result;
import io.rankwire.cli.testing.Running;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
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

    /** Skips the test where namespaces cannot be made, or fails it if {@code CI=true}. */
    Hosts() {
        Result probe = shell("unshare --net ip link add end0 type veth peer name end1 && command -v nsenter")
                .run();
        require(probe, "cannot make network namespaces with a veth pair");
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

    /** Skips the test if a probe of the machine has failed, or fails it if {@code CI=true}. */
    static void require(Result probe, String problem) {
        if (probe.exitCode() != 0) {
            if ("true".equals(System.getenv("CI"))) {
                throw new AssertionError(problem + ": " + probe.err());
            }
            abort(problem + ": " + probe.err());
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

    /** Runs code on a thread of its own that is on a host, as are the sockets and threads that it makes. */
    @SuppressWarnings("restricted")
    <T> T call(int host, Callable<T> code) throws Exception {
        Linker linker = Linker.nativeLinker();
        SymbolLookup libc = linker.defaultLookup();
        MethodHandle open =
                linker.downcallHandle(libc.findOrThrow("open"), FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT));
        MethodHandle setns =
                linker.downcallHandle(libc.findOrThrow("setns"), FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));
        MethodHandle close = linker.downcallHandle(libc.findOrThrow("close"), FunctionDescriptor.ofVoid(JAVA_INT));
        CompletableFuture<T> result = new CompletableFuture<>();
        Thread.ofPlatform().daemon().start(() -> {
            try (Arena arena = Arena.ofConfined()) {
                int namespace = (int) open.invokeExact(arena.allocateFrom("/proc/" + pid(host) + "/ns/net"), 0);
                int status = (int) setns.invokeExact(namespace, 0);
                close.invokeExact(namespace);
                assertThat(status).as("the result of setns").isZero();
                result.complete(code.call());
            } catch (Throwable e) {
                result.completeExceptionally(e);
            }
        });
        return result.get(2, TimeUnit.MINUTES);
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
