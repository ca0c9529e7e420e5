package io.rankwire.gloo.internal.rendezvous;

import io.rankwire.gloo.internal.wire.Audit;
import io.rankwire.gloo.internal.wire.GlooChannel;
import io.rankwire.gloo.internal.wire.GlooChannel.Route;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.connect.IoThreads;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.runtime.World;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Connects a running world's subgroups to their PyTorch members, in the background. Java members need nothing more, since
 * the link between two of them carries all their groups. Thread-safe.
 */
public final class Connector {
    private static final long REMINDER_NANOS = 10_000_000_000L;

    /** How long a close waits for PyTorch's ranks to make the groups that this rank has made. */
    private static final Duration LINGER = Duration.ofSeconds(10);

    /** Nothing shows that a PyTorch rank has read the addresses, so the store stays this much longer. */
    private static final Duration STORE_GRACE = Duration.ofSeconds(1);

    private static final Duration PAUSE = Duration.ofMillis(10);

    /** A group by PyTorch's number for it, with its members' world ranks. */
    private record Plan(int number, List<Integer> members) {}

    private final Startup startup;
    private final World world;
    private final AddressExchange exchange;
    private final List<InetAddress> addresses;
    private final JavaHandshake handshake;
    private final Map<Integer, GlooChannel> toPyTorch;

    /** The work that a PyTorch rank may be waiting for. */
    private final Set<Object> unsettled = ConcurrentHashMap.newKeySet();

    /** The groups of other ranks that need the store which this one hosts. */
    private final Set<Plan> guests = ConcurrentHashMap.newKeySet();

    /** Those of the mixed groups that have been made, by identity, until they are taken. */
    private final Map<Long, Audit> audits = new ConcurrentHashMap<>();

    private int groupsMade;

    Connector(
            Startup startup,
            World world,
            AddressExchange exchange,
            List<InetAddress> addresses,
            JavaHandshake handshake,
            Map<Integer, GlooChannel> toPyTorch) {
        this.startup = startup;
        this.world = world;
        this.exchange = exchange;
        this.addresses = addresses;
        this.handshake = handshake;
        this.toPyTorch = toPyTorch;
    }

    /** Takes over the world's meshes, which may still expect calls from ranks that connect lazily. */
    Connector finish(List<Mesh> meshes, Audit audit) {
        if (!toPyTorch.isEmpty()) {
            audits.put(GlooChannel.WORLD, audit);
        }
        Plan plan = new Plan(
                AddressExchange.WORLD,
                IntStream.range(0, startup.size()).boxed().toList());
        for (Mesh mesh : meshes) {
            if (mesh.missing.isEmpty()) {
                mesh.close();
            } else {
                Route route = new Route(GlooChannel.WORLD, mesh.device);
                inBackground(mesh, () -> complete(plan, route, mesh, mesh));
            }
        }
        world.beforeClosing(this::linger);
        return this;
    }

    public World world() {
        return world;
    }

    /** Hands over a new group's audit, which only one with a PyTorch member has. */
    public @Nullable Audit takeAudit(Communicator group) {
        return audits.remove(group.id());
    }

    /** Returns a bit for each of the group's ranks that is PyTorch's. */
    public BitSet pyTorchMembers(Communicator group) {
        BitSet members = new BitSet();
        for (int member = 0; member < group.size(); member++) {
            members.set(member, toPyTorch.containsKey(group.worldRank(member)));
        }
        return members;
    }

    /**
     * Does what PyTorch's next call of {@code new_group} expects of this rank, member or not. Within a group of Java ranks
     * there is no such call.
     */
    public Optional<Communicator> newGroup(Communicator parent, int[] ranks) {
        return newGroup(parent, ranks, () -> parent.subgroup(ranks));
    }

    /** To PyTorch's ranks, this is {@code new_group} with all the parent's. */
    public Communicator duplicate(Communicator parent, String name) {
        return newGroup(parent, IntStream.range(0, parent.size()).toArray(), () -> Optional.of(parent.duplicate(name)))
                .orElseThrow();
    }

    private synchronized Optional<Communicator> newGroup(
            Communicator parent, int[] ranks, Supplier<Optional<Communicator>> open) {
        if (pyTorchMembers(parent).isEmpty()) {
            return open.get();
        }
        List<Integer> members =
                Arrays.stream(ranks).map(parent::worldRank).boxed().toList();
        boolean mixed = members.stream().anyMatch(toPyTorch::containsKey);
        if (mixed && !members.equals(members.stream().sorted().toList())) {
            throw new IllegalArgumentException(parent.who() + ": newGroup: " + members + " must be in ascending order,"
                    + " because PyTorch numbers a group's members that way");
        }
        Optional<Communicator> group = open.get();
        Plan plan = new Plan(++groupsMade, members);
        if (mixed && group.isPresent()) {
            long id = group.get().id();
            Audit audit = new Audit(parent.who() + ": in " + group.get().label());
            audits.put(id, audit);
            pyTorchMembers(group.get()).stream()
                    .forEach(
                            member -> Objects.requireNonNull(link(plan, member)).open(id, audit, member));
            for (int device = 0; device < addresses.size(); device++) {
                Route route = new Route(id, device);
                inBackground(route, () -> connect(plan, route));
            }
        } else if (mixed && startup.hostsStore()) {
            guests.add(plan);
        }
        inBackground(plan, () -> passBarrier(plan));
        return group;
    }

    private void inBackground(Object work, Runnable action) {
        unsettled.add(work);
        IoThreads.start("rankwire-gloo-group", () -> {
            try {
                action.run();
            } finally {
                unsettled.remove(work);
            }
        });
    }

    private void passBarrier(Plan plan) {
        try {
            exchange.passBarrier(plan.number);
        } catch (Failure | IllegalStateException storeLost) {
            // Then nobody waits there.
        }
    }

    private void connect(Plan plan, Route route) {
        int rank = plan.members.indexOf(startup.rank());
        int size = plan.members.size();
        try (Mesh mesh =
                new Mesh(startup, handshake, addresses.get(route.device()), plan.number, route.device(), rank, size)) {
            mesh.publish(exchange);
            complete(plan, route, mesh, route);
        } catch (IOException | Failure | IllegalStateException e) {
            abandon(plan, route, e);
        }
    }

    private @Nullable GlooChannel link(Plan plan, int member) {
        return toPyTorch.get(plan.members.get(member));
    }

    private void complete(Plan plan, Route route, Mesh mesh, Object work) {
        long startNanos = RunningClock.nanoTime();
        boolean reminded = false;
        try (mesh) {
            while (true) {
                mesh.missing.removeIf(member -> {
                    GlooChannel link = link(plan, member);
                    return link == null || !link.awaits(route);
                });
                if (mesh.missing.isEmpty()) {
                    return;
                }
                step(plan, route, mesh);
                if (mesh.isSettled()) {
                    unsettled.remove(work);
                } else if (!reminded && RunningClock.nanoTime() - startNanos > REMINDER_NANOS) {
                    reminded = true;
                    remind(plan, mesh);
                }
            }
        } catch (InterruptedException | Failure | IllegalStateException e) {
            abandon(plan, route, e);
        }
    }

    private void step(Plan plan, Route route, Mesh mesh) throws InterruptedException {
        try {
            mesh.step(call -> Objects.requireNonNull(link(plan, call.rank()))
                    .connect(route, call.connection().socket()));
        } catch (Mesh.Obstacle e) {
            Objects.requireNonNull(link(plan, e.rank)).abandon(route, String.valueOf(e.getMessage()));
        }
    }

    private void remind(Plan plan, Mesh mesh) {
        String late = Words.ranks(mesh.late().stream().map(plan.members::get).toList());
        Warnings.log("rank " + startup.rank() + " is still waiting for " + late + " to call new_group(" + plan.members
                + "), as call number " + plan.number + "; all ranks must make all groups in one order, members or not"
                + mesh.remark(plan.members::get));
    }

    private void abandon(Plan plan, Route route, Exception cause) {
        for (int member : plan.members) {
            GlooChannel link = toPyTorch.get(member);
            if (link != null) {
                link.abandon(route, "could not be connected in this group: " + cause.getMessage());
            }
        }
    }

    /** PyTorch's {@code new_group} blocks until the members have connected, and needs the store. */
    private void linger() {
        Duration limit =
                Duration.ofNanos(Math.min(LINGER.toNanos(), startup.limits().timeoutNanos()));
        await(limit, () -> unsettled.isEmpty() && guests.stream().allMatch(this::hasNoNeedOfStore));
        if (startup.hostsStore()) {
            await(STORE_GRACE, () -> toPyTorch.keySet().stream().allMatch(world::hasLeft));
        }
    }

    private boolean hasNoNeedOfStore(Plan plan) {
        try {
            return plan.members.stream().anyMatch(world::hasLeft)
                    || IntStream.range(0, plan.members.size())
                            .allMatch(member ->
                                    exchange.holds(AddressExchange.key(plan.number, addresses.size() - 1, member)));
        } catch (Failure | IllegalStateException storeClosed) {
            return true;
        }
    }

    private static void await(Duration limit, BooleanSupplier done) {
        long startNanos = RunningClock.nanoTime();
        try {
            while (!done.getAsBoolean() && RunningClock.nanoTime() - startNanos < limit.toNanos()) {
                Thread.sleep(PAUSE);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
