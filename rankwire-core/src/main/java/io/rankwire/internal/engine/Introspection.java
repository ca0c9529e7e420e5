package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.CallSites;
import io.rankwire.internal.diagnose.Investigator;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Snapshot.State;
import io.rankwire.internal.diagnose.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Describes an engine to its {@link Investigator}, and acts for it. */
final class Introspection implements Investigator.Host {
    private static final int MAX_CALLS = 4;
    private static final int MAX_HELD = 16;

    private final Engine engine;

    Introspection(Engine engine) {
        this.engine = engine;
    }

    @Override
    public int rank() {
        return engine.rank;
    }

    @Override
    public long nowNanos() {
        return engine.clock.getAsLong();
    }

    @Override
    public Collection<Integer> reachablePeers() {
        return Arrays.stream(engine.peers)
                .filter(peer -> !peer.gone && peer.rank != engine.rank && peer.foreign == null)
                .map(peer -> peer.rank)
                .toList();
    }

    @Override
    public void send(int peer, byte[] message) {
        if (engine.peers[peer].foreign == null) {
            engine.peers[peer].outbox.diagnosis(message);
        }
    }

    @Override
    public long epoch() {
        return engine.waits.epoch;
    }

    @Override
    public long quietNanos() {
        return engine.waits.quietNanos();
    }

    @Override
    public void convict(String report) {
        engine.waits.convict(report);
    }

    @Override
    public void warn(String report) {
        engine.warn(report);
    }

    @Override
    public Snapshot snapshot(boolean forVerdict) {
        return snapshot(forVerdict, false);
    }

    Snapshot snapshot(boolean forVerdict, boolean forInspection) {
        BitSet blockers = new BitSet();
        Set<Thread> blocked = new HashSet<>();
        boolean moving = findBlocked(blocked, blockers);
        boolean waiting = !blocked.isEmpty() && !moving && engine.closing == null;
        List<String> others = waiting ? reasonsItMayAct(blocked) : List.of();
        if (waiting && others.isEmpty()) {
            long version = engine.waits.epoch + engine.callbacks.started();
            Optional<List<String>> virtual = engine.census.virtualOthers(blocked, version, forVerdict);
            waiting = virtual.isPresent();
            others = virtual.orElse(List.of("it is listing its virtual threads"));
        }
        State state = engine.closing != null
                ? State.CLOSING
                : !waiting ? State.RUNNING : others.isEmpty() ? State.STUCK : State.WAITING;
        List<Wait> shown = engine.waits.sleeping.stream().limit(MAX_CALLS).toList();
        return new Snapshot(
                engine.rank,
                state,
                engine.waits.epoch,
                TimeUnit.NANOSECONDS.toMillis(quietNanos()),
                waiting ? blockers.stream().boxed().toList() : List.of(),
                shown.stream().map(this::call).toList(),
                others,
                engine.unmatched.count,
                engine.unmatched.oldest(MAX_HELD).stream()
                        .map(held -> new Snapshot.Held(held.envelope.peer().rank, held.envelope.describe()))
                        .toList(),
                hints(shown),
                traffic(forInspection),
                forInspection ? engine.history.describe() : List.of());
    }

    /** Collects the threads that only a peer can wake, and those peers. Returns whether the engine is about to act. */
    private boolean findBlocked(Set<Thread> blocked, BitSet blockers) {
        boolean moving = engine.unmatched.hasOfferThatFits();
        for (Wait wait : engine.waits.sleeping) {
            if (wait.isUntimed()) {
                blocked.add(wait.thread);
                for (Operation operation : wait.operations) {
                    moving |= operation.hasEnded() || !operation.addBlockers(blockers);
                }
            }
        }
        // A collective that nobody here waits for still sends whenever its peers let it go on.
        for (Communicator group : engine.groups.all()) {
            for (Collective collective : group.collectives.pending.list()) {
                moving |= !collective.addBlockers(blockers);
            }
        }
        // The end of any request that has a future may run a callback.
        for (Operation operation : engine.callbacks.awaited()) {
            moving |= !operation.addBlockers(blockers);
        }
        return moving;
    }

    private List<String> reasonsItMayAct(Set<Thread> blocked) {
        List<String> reasons = new ArrayList<>();
        if (!engine.limits.throwsOnDeadlock()) {
            reasons.add("deadlock detection is set to WARN");
        }
        if (engine.callbacks.isAnyRunningBut(blocked)) {
            reasons.add("a future's callback is running");
        }
        if (engine.census.countsWholeJvm() && engine.callbacks.areAwaitedInAnotherWorld()) {
            reasons.add("a future of another world is pending");
        }
        engine.census
                .others(blocked)
                .forEach(thread -> reasons.add("thread \"" + Words.thread(thread) + "\" is running"));
        return reasons;
    }

    private Snapshot.Call call(Wait wait) {
        if (wait.site == null) {
            wait.site = CallSites.of(wait.thread);
        }
        return new Snapshot.Call(
                wait.describe(),
                wait.site,
                Words.thread(wait.thread),
                TimeUnit.NANOSECONDS.toMillis(nowNanos() - wait.startNanos),
                wait.operations[0] instanceof Collective collective ? collective.name() : "");
    }

    private List<String> hints(List<Wait> waits) {
        List<String> hints = new ArrayList<>();
        for (Wait wait : waits) {
            Arrays.stream(wait.operations)
                    .limit(MAX_CALLS)
                    .flatMap(operation -> operation instanceof Receive receive && receive.isPosted
                            ? Hints.nearMiss(receive).stream()
                            : Stream.<String>empty())
                    .findFirst()
                    .ifPresent(hints::add);
        }
        if (!engine.unmatched.hasOfferThatFits()) {
            Hints.overBudget(engine).ifPresent(hints::add);
        }
        Hints.outOfMemory(engine).ifPresent(hints::add);
        return hints;
    }

    private List<Snapshot.Traffic> traffic(boolean all) {
        List<Snapshot.Traffic> traffic = new ArrayList<>();
        for (Peer peer : engine.peers) {
            boolean busy = peer.outbox.isMoving() || peer.inbox.activeDownloads > 0;
            if (all || busy || peer.departure != null || peer.framesReceived + peer.outbox.framesSent > 0) {
                traffic.add(new Snapshot.Traffic(
                        peer.rank,
                        peer.link.transport(),
                        peer.outbox.framesSent,
                        peer.framesReceived,
                        peer.outbox.bytesSent,
                        peer.inbox.bytesReceived,
                        busy,
                        Objects.requireNonNullElse(peer.departure, "")));
            }
        }
        return traffic;
    }
}
