package io.rankwire.internal.simulator;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.p2p.PointToPoint;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.runtime.Embedder;
import io.rankwire.internal.runtime.Engine;
import io.rankwire.internal.runtime.World;
import io.rankwire.internal.transport.Endpoint;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** A real engine with no threads, which a test advances by hand. The engine's tests reach into it only from here. */
final class Driver {
    /** A budget of nothing, and no limit of time. */
    static final Limits NO_BUDGET = new Limits(Long.MAX_VALUE, Long.MAX_VALUE, 0, true);

    private static final List<Thread> A_RUNNING_THREAD = List.of(new Thread(() -> {}, "running"));

    private final Engine engine;
    private final LongSupplier clock;

    /** Starts a rank on one host with the others, whose program never runs by itself. */
    Driver(int rank, Limits limits, LongSupplier clock, Endpoint... endpoints) {
        this(rank, limits, clock, endpoints, new int[endpoints.length], () -> false, _ -> {});
    }

    Driver(
            int rank,
            Limits limits,
            LongSupplier clock,
            Endpoint[] endpoints,
            int[] hosts,
            BooleanSupplier programRuns,
            Consumer<String> log) {
        Terms[] terms = new Terms[endpoints.length];
        Arrays.fill(terms, Terms.of(limits, endpoints.length));
        Channel[] channels = FrameChannel.over(endpoints).toArray(Channel[]::new);
        this.engine = new Engine(rank, channels, terms, hosts, limits, new Program(programRuns), clock, log);
        this.clock = clock;
    }

    Communicator world() {
        return engine.world();
    }

    PointToPoint calls() {
        return new PointToPoint(world());
    }

    /** Returns whether anything moved. */
    boolean advance() {
        return engine.progress.call(engine.progress::advance);
    }

    boolean tickAndAdvance() {
        engine.progress.run(() -> engine.progress.tick(clock.getAsLong()));
        return advance();
    }

    /** Does what a blocking call does when its wait throws. */
    void withdraw(Operation operation, Failure cause) {
        engine.progress.run(() -> operation.withdraw(cause));
    }

    /** Has it see the end of a peer, or give that up. */
    void lose(int peer, boolean mayStillRun) {
        engine.progress.run(() -> peer(peer).close("is lost", mayStillRun));
    }

    Completion beginClosing() {
        return engine.beginClosing("closed its world");
    }

    void abort(Throwable cause) {
        engine.progress.abort(cause);
    }

    Throwable abortCause() {
        return engine.progress.abortCause();
    }

    boolean isStopped() {
        return engine.progress.isStopped();
    }

    boolean hasLocalWork() {
        return engine.progress.call(engine.progress::hasLocalWork);
    }

    boolean hasPendingCollectives() {
        return !Collectives.of(world()).isIdle();
    }

    private Peer peer(int rank) {
        return engine.messages.peer(rank);
    }

    boolean hasDropped(int peer) {
        return peer(peer).isGone();
    }

    String departureOf(int peer) {
        return peer(peer).departure();
    }

    boolean hasCreditWith(int peer, long bytes) {
        return peer(peer).outbox.hasCredit(Contexts.WORLD, bytes);
    }

    long creditBytes() {
        return engine.messages.budget.creditBytes();
    }

    long heldBytes() {
        return engine.messages.budget.heldBytes();
    }

    boolean holds(int peer, long messageNumber) {
        return engine.messages.unexpected.oldest(Integer.MAX_VALUE).stream()
                .anyMatch(held -> held.source() == peer && held.number() == messageNumber);
    }

    long messagesSent() {
        return engine.messages.peers().stream()
                .mapToLong(peer -> peer.outbox.messagesSent())
                .sum();
    }

    long epoch() {
        return engine.progress.waits.epoch();
    }

    private record Program(BooleanSupplier runs) implements Embedder {
        @Override
        public void adopt(World world) {}

        @Override
        public String callSite(Thread thread) {
            return "";
        }

        @Override
        public boolean spansProcess() {
            return false;
        }

        @Override
        public List<Thread> runningThreads(Set<Thread> callers, Set<Thread> waiting) {
            return runs.getAsBoolean() ? A_RUNNING_THREAD : List.of();
        }

        @Override
        public Optional<List<String>> hiddenThreads(Set<Thread> waiting, long version, boolean maySearch) {
            return Optional.of(List.of());
        }
    }
}
