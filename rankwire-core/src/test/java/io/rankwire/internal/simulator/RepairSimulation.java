package io.rankwire.internal.simulator;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.ProcessGroup;
import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.algorithm.Algorithms;
import io.rankwire.internal.collective.algorithm.Confirmation;
import io.rankwire.internal.collective.algorithm.Repair;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.progress.SleepingWait;
import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * One seed's job, which is repaired and grows while its processes are killed or frozen and its links are cut. The engines,
 * {@link Repair} and {@link Confirmation} are real. The start-up between them is a model: once all the ranks of a roll are
 * there it gives them links, and each may fail to take them.
 */
final class RepairSimulation implements AutoCloseable {
    private static final long TURN_NANOS = 10_000_000;
    private static final long HEARTBEAT_TIMEOUT_NANOS = 200 * TURN_NANOS;
    private static final long TIMEOUT_NANOS = 10 * HEARTBEAT_TIMEOUT_NANOS;
    private static final int MAX_TURNS = 30_000;

    private enum State {
        RUNNING,
        AGREEING,
        CONNECTING,
        /** A newcomer that looks for its job. */
        WAITING,
        CONFIRMING,
        /** It has had an error, and stays in its world. */
        GAVE_UP,
        REFUSED,
        KILLED
    }

    /** The links of one world. */
    private static final class Mesh {
        final Mesh parent;
        final Cable[][] cables;

        Mesh(Mesh parent, Cable[][] cables) {
            this.parent = parent;
            this.cables = cables;
        }

        boolean descendsFrom(Mesh other) {
            return equals(other) || (parent != null && parent.descendsFrom(other));
        }

        void hangUp(int rank) {
            Arrays.stream(cables[rank]).forEach(Cable::cut);
        }
    }

    private record Seat(Mesh mesh, Driver engine) {}

    private final SplittableRandom random;
    private final boolean sockets;
    private final boolean newcomersCome;
    private final Limits limits;
    private final List<Rank> processes = new ArrayList<>();
    private final List<Cable> cables = new ArrayList<>();
    private final List<Driver> engines = new ArrayList<>();
    private final List<String> events = new ArrayList<>();
    private long nowNanos;
    private int faultsLeft;

    RepairSimulation(long seed) {
        random = new SplittableRandom(seed);
        sockets = random.nextBoolean();
        newcomersCome = random.nextInt(10) > 0;
        faultsLeft = 1 + random.nextInt(4);
        limits = new Limits(Long.MAX_VALUE, HEARTBEAT_TIMEOUT_NANOS, random.nextBoolean() ? 0 : 1 << 20, true);
    }

    /** Runs until nothing more happens, checks the end, and returns how many repairs the job has been through, or -1. */
    int run() {
        int size = 2 + random.nextInt(4);
        int grownSize = random.nextInt(4) == 0 ? size + 1 + random.nextInt(2) : size;
        Mesh first = connect(null, size);
        for (int number = 0; number < size; number++) {
            Rank rank = new Rank(number, State.RUNNING);
            rank.current = rank.take(first);
            if (grownSize > size) {
                rank.begin(Repair.growing(rank.current.engine.world(), grownSize));
            }
        }
        for (int turn = 0; faultsLeft > 0 || !isSettled(); turn++) {
            assertThat(turn).as("turns without an end: %s", this).isLessThan(MAX_TURNS);
            turn();
        }
        return judge();
    }

    private void turn() {
        nowNanos += TURN_NANOS;
        boolean busy =
                processes.stream().anyMatch(rank -> rank.state == State.AGREEING || rank.state == State.CONFIRMING);
        if (faultsLeft > 0 && random.nextInt(busy ? 15 : 40) == 0) {
            faultsLeft--;
            strike(processes.get(random.nextInt(processes.size())));
        }
        for (Rank rank : List.copyOf(processes)) {
            if (rank.isAlive() && nowNanos >= rank.frozenUntilNanos && random.nextInt(4) > 0) {
                rank.step();
            }
        }
        checkOneGroup();
    }

    private void strike(Rank victim) {
        int fault = random.nextInt(sockets ? 4 : 3);
        Seat seat = victim.next != null ? victim.next : victim.current;
        if (!victim.isAlive()) {
            return;
        } else if (fault < 2) {
            victim.log("is killed");
            victim.state = State.KILLED;
            victim.meshes.forEach(mesh -> mesh.hangUp(victim.number));
        } else if (fault == 2) {
            victim.frozenUntilNanos = nowNanos + random.nextLong(3 * HEARTBEAT_TIMEOUT_NANOS);
            victim.log("is frozen until " + victim.frozenUntilNanos / TURN_NANOS);
        } else if (seat != null) {
            int peer = random.nextInt(seat.mesh.cables.length);
            boolean everywhere = random.nextBoolean();
            victim.log("is cut from rank " + peer + (everywhere ? " in all worlds" : ""));
            victim.meshes.stream()
                    .filter(mesh -> peer != victim.number && peer < mesh.cables.length)
                    .filter(mesh -> everywhere || mesh.equals(seat.mesh))
                    .forEach(mesh -> mesh.cables[victim.number][peer].cut());
        }
    }

    private Stream<Rank> members() {
        return processes.stream().filter(rank -> rank.isAlive() && rank.current != null);
    }

    /** A process may lag behind the others, but no two are ever in worlds that have gone different ways. */
    private void checkOneGroup() {
        List<Mesh> worlds = members().map(rank -> rank.current.mesh).distinct().toList();
        for (Mesh one : worlds) {
            for (Mesh other : worlds) {
                if (!one.descendsFrom(other) && !other.descendsFrom(one)) {
                    throw new AssertionError("two groups: " + this);
                }
            }
        }
    }

    private boolean isSettled() {
        return processes.stream().allMatch(rank -> switch (rank.state) {
            case RUNNING ->
                nowNanos >= rank.frozenUntilNanos + HEARTBEAT_TIMEOUT_NANOS / 10
                        && rank.hasAllLinks()
                        && !rank.hasLostPeer();
            case AGREEING, CONNECTING, CONFIRMING -> false;
            case WAITING -> rank.offered == null;
            case GAVE_UP, REFUSED, KILLED -> true;
        });
    }

    private int judge() {
        List<Rank> running =
                members().filter(rank -> rank.state == State.RUNNING).toList();
        if (newcomersCome) {
            assertThat(members()).as("ranks that gave up: %s", this).hasSameSizeAs(running);
        }
        if (running.isEmpty()) {
            // Over shared memory a lost rank is never a rival, so one that was spared always goes on.
            assertThat(sockets || !newcomersCome || processes.stream().noneMatch(Rank::isSparedMember))
                    .as("the job is lost without need: %s", this)
                    .isTrue();
            return -1;
        }
        Mesh world = running.getFirst().current.mesh;
        assertThat(running)
                .as("%s", this)
                .hasSize(world.cables.length)
                .allMatch(rank -> rank.current.mesh.equals(world));
        List<Collective> barriers = running.stream()
                .map(rank -> new Algorithms(rank.current.engine.world())
                        .barrier(false)
                        .begin())
                .toList();
        for (int turn = 0; turn < 1000 && !barriers.stream().allMatch(Collective::hasEnded); turn++) {
            running.forEach(rank -> rank.current.engine.advance());
        }
        assertThat(barriers).as("%s", this).allMatch(barrier -> barrier.hasEnded() && barrier.error() == null);
        return (int) Stream.iterate(world.parent, Objects::nonNull, mesh -> mesh.parent)
                .count();
    }

    private Mesh connect(Mesh parent, int size) {
        Cable[][] links = new Cable[size][size];
        for (int a = 0; a < size; a++) {
            for (int b = 0; b <= a; b++) {
                links[a][b] = links[b][a] = a == b
                        ? Cable.loop(2048, null)
                        : sockets ? Cable.socket(2048, 4096, random.split(), () -> {}) : Cable.rings(2048, null);
                cables.add(links[a][b]);
            }
        }
        return new Mesh(parent, links);
    }

    /** Starts the newcomers that a survivor waits for, and offers all their links once nobody is missing. */
    private void gather(Rank survivor) {
        BitSet vacancies = survivor.repair.vacancies();
        List<Rank> present = new ArrayList<>();
        for (int number = 0; number < survivor.repair.size; number++) {
            int wanted = number;
            Optional<Rank> found = processes.stream()
                    .filter(rank -> rank.number == wanted && rank.offered == null && nowNanos >= rank.frozenUntilNanos)
                    .filter(rank -> vacancies.get(wanted) ? rank.state == State.WAITING : rank.isInAttemptOf(survivor))
                    .findFirst();
            found.ifPresent(present::add);
            if (found.isEmpty() && vacancies.get(number) && newcomersCome && random.nextInt(10) == 0) {
                new Rank(number, State.WAITING).log("starts");
            }
        }
        if (present.size() == survivor.repair.size) {
            Mesh mesh = connect(survivor.current.mesh, present.size());
            for (Rank rank : present) {
                rank.offered = mesh;
                rank.meshes.add(mesh);
            }
        }
    }

    /** A process, which does what the runtime's driver and a program's recovery loop do. */
    private final class Rank {
        final int number;
        final int id = processes.size();
        final List<Mesh> meshes = new ArrayList<>();
        State state;
        Seat previous;
        Seat current;
        Seat next;
        Mesh offered;
        Repair repair;
        Confirmation confirmation;
        SleepingWait receive;
        long deadlineNanos;
        long frozenUntilNanos;

        Rank(int number, State state) {
            this.number = number;
            this.state = state;
            processes.add(this);
        }

        boolean isAlive() {
            return state != State.KILLED && state != State.REFUSED;
        }

        boolean isSparedMember() {
            return current != null && state != State.KILLED && frozenUntilNanos == 0;
        }

        boolean isInAttemptOf(Rank other) {
            return state == State.CONNECTING
                    && current.mesh.equals(other.current.mesh)
                    && repair.attempt() == other.repair.attempt();
        }

        /** The program waits for a message that nobody sends, until a loss or another rank's repair ends that. */
        boolean hasLostPeer() {
            if (receive == null) {
                Operation posted = current.engine.calls().receiveNew(ProcessGroup.ANY_SOURCE, 0, false);
                receive = new SleepingWait(List.of(posted), true);
            }
            return receive.isOver() || receive.verdict() != null;
        }

        boolean hasAllLinks() {
            return Arrays.stream(current.mesh.cables[number]).noneMatch(Cable::isCut);
        }

        Seat take(Mesh mesh) {
            Endpoint[] ends = new Endpoint[mesh.cables.length];
            Arrays.setAll(
                    ends, peer -> peer > number ? mesh.cables[number][peer].far() : mesh.cables[number][peer].near());
            engines.add(new Driver(number, limits, () -> nowNanos, ends, new int[ends.length], () -> true, _ -> {}));
            meshes.add(mesh);
            return new Seat(mesh, engines.getLast());
        }

        void begin(Repair begun) {
            repair = begun;
            deadlineNanos = nowNanos + TIMEOUT_NANOS;
            state = State.AGREEING;
        }

        void step() {
            Stream.of(previous, current, next).filter(Objects::nonNull).forEach(seat -> seat.engine.tickAndAdvance());
            if (state == State.RUNNING && hasLostPeer()) {
                log("repairs");
                receive.wake();
                receive = null;
                begin(Repair.replacing(current.engine.world()));
            } else if (state == State.AGREEING && repair.agreement().hasEnded()) {
                conclude();
            } else if (state == State.CONNECTING) {
                attempt();
            } else if (state == State.WAITING && offered != null && finishConnecting(true)) {
                confirmation = new Confirmation(next.engine.world());
                state = State.CONFIRMING;
            } else if (state == State.CONFIRMING && confirmation.agreement().hasEnded()) {
                state = confirmation.await() ? State.RUNNING : State.WAITING;
                log("is " + state);
                current = state == State.RUNNING ? next : end(next);
                next = null;
            }
        }

        private void attempt() {
            boolean late = nowNanos > deadlineNanos;
            boolean doomed = repair.isDoomed();
            if (offered == null && !late && !doomed) {
                gather(this);
                return;
            }
            state = State.AGREEING;
            if (offered != null && finishConnecting(!doomed || random.nextBoolean())) {
                repair.voteFor();
            } else if (late) {
                repair.voteToGiveUp(new Failure.Timeout("nobody came"));
            } else {
                repair.voteToRetry();
            }
        }

        private boolean finishConnecting(boolean mayWork) {
            if (mayWork && random.nextInt(25) > 0) {
                next = take(offered);
            } else {
                offered.hangUp(number);
            }
            offered = null;
            log(next != null ? "connects" : "fails to connect");
            return next != null;
        }

        private void conclude() {
            try {
                state = repair.conclude() ? State.RUNNING : State.CONNECTING;
                previous = end(previous);
            } catch (Failure.PeerLost growthFailed) {
                begin(Repair.replacing(current.engine.world()));
            } catch (Failure.Timeout e) {
                state = State.GAVE_UP;
            } catch (Failure refusal) {
                assertThat(refusal).hasMessageContaining("Let this process end");
                state = State.REFUSED;
                previous = end(previous);
            }
            log("is " + state);
            if (state == State.RUNNING) {
                confirmation = new Confirmation(next.engine.world());
                previous = current;
                current = next;
            } else {
                end(next);
            }
            next = null;
        }

        private Seat end(Seat seat) {
            if (seat != null) {
                seat.engine.abort(new Failure("that world is over"));
            }
            return null;
        }

        void log(String event) {
            events.add(nowNanos / TURN_NANOS + ": process " + id + " (rank " + number + ") " + event);
        }
    }

    @Override
    public String toString() {
        return (sockets ? "sockets" : "shared memory") + "\n" + String.join("\n", events);
    }

    @Override
    public void close() {
        engines.forEach(engine -> engine.abort(new Failure("the simulation is over")));
        cables.forEach(Cable::close);
    }
}
