package io.rankwire.python;

import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.cuda.NcclBackend;
import io.rankwire.internal.bootstrap.placement.Kubeflow;
import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Variables;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.runtime.Embedder;
import io.rankwire.store.TcpStore;
import java.net.SocketException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Makes and ends the groups that Python holds, and the stores at which their ranks meet. */
final class Worlds {
    private static final Map<Long, ProcessGroup> GROUPS = new ConcurrentHashMap<>();
    private static final Map<Long, TcpStore> STORES = new ConcurrentHashMap<>();
    private static final AtomicLong LAST = new AtomicLong();

    private Worlds() {}

    static ProcessGroup group(long number) {
        ProcessGroup group = GROUPS.get(number);
        if (group == null) {
            throw new IllegalStateException("this process group has been destroyed; make a new one");
        }
        return group;
    }

    private static long add(ProcessGroup group) {
        long number = LAST.incrementAndGet();
        GROUPS.put(number, group);
        return number;
    }

    /**
     * Hosts a store with the job's token on the given port or a free one, and returns that. Its host, which becomes the caller's text, is the
     * given one unless the variables name an interface.
     */
    static long openStore(Arguments in, Caller caller) throws SocketException {
        String size = Integer.toString(in.nextInt());
        int port = in.nextInt();
        String given = in.nextText();
        Map<String, String> environment = in.nextEnvironment();
        String chosen = new Settings(Map.of(), environment).networkInterface();
        String host = chosen == null
                ? Kubeflow.masterAddress(given, new Variables(environment))
                : Addresses.ofInterface(chosen, "the network interface").getHostAddress();
        // The token depends on whether the host is loopback, and not on the port.
        String method = new InitMethod.Tcp(host, 1, true).toString();
        Settings settings = new Settings(
                Map.of(Setting.RANK, "0", Setting.WORLD_SIZE, size, Setting.INIT_METHOD, method), environment);
        JobToken token = new Launch(settings).token();
        TcpStore store = TcpStore.builder(host, port)
                .token(token.secret())
                .trustedNetwork(settings.trustedNetwork())
                .host();
        STORES.put((long) store.port(), store);
        caller.text = host;
        return store.port();
    }

    static long closeStore(long port) {
        Objects.requireNonNull(STORES.remove(port)).close();
        return 0;
    }

    static long parseTimeout(String text) {
        return text.isBlank() ? 0 : ((Duration) Setting.TIMEOUT.parse(text, Setting.TIMEOUT.variable())).toNanos();
    }

    /** Another thread joins, so that this one can let Python handle its signals. */
    static long join(Arguments in, Caller caller) throws Throwable {
        Options.Builder given =
                Options.builder().rank(in.nextInt()).worldSize(in.nextInt()).timeout(Duration.ofNanos(in.next()));
        Map<String, String> environment = in.nextEnvironment();
        // Any other value is for the job's other programs, since this one has asked for rankwire by name.
        boolean usesNccl =
                environment.getOrDefault(Setting.BACKEND.variable(), "").strip().equalsIgnoreCase("nccl");
        Options options = given.backend(usesNccl ? "nccl" : "rankwire").build();
        Embedder embedder = new PythonEmbedder(environment);
        FutureTask<ProcessGroup> joining = new FutureTask<>(
                () -> ScopedValue.where(Embedder.HOST, embedder).call(() -> Rankwire.init(options)));
        Thread joiner = Thread.ofPlatform().name("rankwire-join").daemon().start(joining);
        while (true) {
            try {
                ProcessGroup world = joining.get(Caller.LOOK_NANOS, TimeUnit.NANOSECONDS);
                return caller.isSignalled() ? abort(world, "it was interrupted while it started") : add(world);
            } catch (TimeoutException e) {
                caller.askPython();
            } catch (InterruptedException e) {
                joiner.interrupt();
            } catch (ExecutionException e) {
                throw Objects.requireNonNull(e.getCause());
            }
        }
    }

    static long newGroup(ProcessGroup parent, long[] ranks) {
        return add(
                parent.newGroup(Arrays.stream(ranks).mapToInt(Math::toIntExact).toArray())
                        .orElseThrow());
    }

    /** The new world takes the old one's number. A world has its settings already, so the embedder needs no variables. */
    static long repair(long number) {
        ProcessGroup repaired =
                ScopedValue.where(Embedder.HOST, new PythonEmbedder(Map.of())).call(group(number)::repair);
        GROUPS.put(number, repaired);
        return 0;
    }

    static long newcomers(ProcessGroup group, Caller caller) {
        caller.text =
                Arrays.stream(group.newcomers()).mapToObj(Integer::toString).collect(Collectors.joining(" "));
        return 0;
    }

    static long setTimeout(ProcessGroup group, long nanos) {
        communicator(group).setTimeout(nanos);
        return 0;
    }

    /** Leaves the reason why its world cannot use NCCL as the caller's text, or else an empty one. */
    static long preferNccl(ProcessGroup group, Map<String, String> environment, Caller caller) {
        caller.text = NcclBackend.prefer(communicator(group).engine.groups.world, environment)
                .orElse("");
        return 0;
    }

    static long giveUp(ProcessGroup group, String cause) {
        Collectives.of(communicator(group)).giveUpNext(cause);
        return 0;
    }

    private static Communicator communicator(ProcessGroup group) {
        return (Communicator) ((Supplier<?>) group).get();
    }

    static long close(long number) {
        ProcessGroup group = GROUPS.remove(number);
        if (group != null) {
            group.close();
        }
        return 0;
    }

    static long abort(ProcessGroup group, String cause) {
        group.abort(new Failure(cause));
        return 0;
    }
}
