package io.rankwire.internal.runtime;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.composite.Composite;
import io.rankwire.internal.diagnose.Investigator;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Hints;
import io.rankwire.internal.p2p.MessageEngine;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.progress.Completion;
import io.rankwire.internal.progress.Wait;
import io.rankwire.internal.progress.Waits;
import java.util.ArrayList;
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
    private static final int MAX_COLLECTIVES = 32;

    private final Engine engine;

    Introspection(Engine engine) {
        this.engine = engine;
    }

    private Waits waits() {
        return engine.progress.waits;
    }

    @Override
    public int rank() {
        return engine.messages.rank;
    }

    @Override
    public long nowNanos() {
        return engine.progress.nowNanos();
    }

    @Override
    public Collection<Integer> reachablePeers() {
        return engine.messages.peers().stream()
                .filter(peer -> !peer.isGone() && peer.rank != rank() && !peer.channel.isForeign())
                .map(peer -> peer.rank)
                .toList();
    }

    @Override
    public void send(int peer, byte[] message) {
        engine.messages.peer(peer).channel.sendDiagnosis(message);
    }

    @Override
    public long epoch() {
        return waits().epoch();
    }

    @Override
    public long quietNanos() {
        return waits().quietNanos();
    }

    @Override
    public void convict(String report) {
        waits().convict(report);
    }

    @Override
    public void warn(String report) {
        engine.progress.warn(report);
    }

    @Override
    public Snapshot snapshot(boolean forVerdict) {
        return snapshot(forVerdict, false);
    }

    Snapshot snapshot(boolean forVerdict, boolean forInspection) {
        MessageEngine messages = engine.messages;
        BitSet blockers = new BitSet();
        Set<Thread> blocked = new HashSet<>();
        boolean moving = findBlocked(blocked, blockers);
        boolean closing = messages.groups.isClosing();
        boolean waiting = !blocked.isEmpty() && !moving && !closing;
        List<String> others = waiting ? reasonsItMayAct(blocked) : List.of();
        if (waiting && others.isEmpty()) {
            Optional<List<String>> hidden =
                    engine.embedder.hiddenThreads(blocked, epoch() + engine.callbacks.started(), forVerdict);
            waiting = hidden.isPresent();
            others = hidden.orElse(List.of("it is listing its virtual threads"));
        }
        Snapshot.State state = closing
                ? Snapshot.State.CLOSING
                : !waiting ? Snapshot.State.RUNNING : others.isEmpty() ? Snapshot.State.STUCK : Snapshot.State.WAITING;
        List<Wait> shown = waits().sleeping().stream().limit(MAX_CALLS).toList();
        return new Snapshot(
                rank(),
                state,
                epoch(),
                TimeUnit.NANOSECONDS.toMillis(quietNanos()),
                waiting ? blockers.stream().boxed().toList() : List.of(),
                shown.stream().map(this::call).toList(),
                pendingCollectives(waiting),
                others,
                messages.unexpected.count(),
                messages.unexpected.oldest(MAX_HELD).stream()
                        .map(held -> new Snapshot.Held(held.source(), messages.groups.describe(held)))
                        .toList(),
                hints(shown),
                traffic(forInspection),
                forInspection ? messages.history.describe() : List.of());
    }

    /** Collects the threads that only a peer can wake, and those peers. Returns whether the engine is about to act. */
    private boolean findBlocked(Set<Thread> blocked, BitSet blockers) {
        boolean moving = engine.messages.isPrefetching();
        for (Wait wait : waits().sleeping()) {
            if (wait.isUntimed()) {
                blocked.add(wait.thread);
                for (Completion awaited : wait.awaited()) {
                    moving |= awaited.hasEnded() || !awaited.addBlockers(blockers);
                }
            }
        }
        // A collective that nobody here waits for still sends whenever its peers let it go on.
        for (Communicator group : engine.messages.groups.all()) {
            for (Collective collective : Collectives.of(group).pending()) {
                moving |= !collective.addBlockers(blockers);
            }
        }
        // The end of any request that has a future may run a callback.
        for (Operation operation : engine.callbacks.awaited()) {
            moving |= !operation.addBlockers(blockers);
        }
        return moving;
    }

    private List<Snapshot.Pending> pendingCollectives(boolean withBlockers) {
        return engine.messages.groups.all().stream()
                .flatMap(group -> Collectives.of(group).pending().stream())
                .limit(MAX_COLLECTIVES)
                .map(collective -> {
                    BitSet blockers = new BitSet();
                    boolean known = withBlockers && collective.addBlockers(blockers);
                    return new Snapshot.Pending(
                            collective.name(), known ? blockers.stream().boxed().toList() : List.of());
                })
                .toList();
    }

    private List<String> reasonsItMayAct(Set<Thread> blocked) {
        List<String> reasons = new ArrayList<>();
        if (!engine.limits.throwsOnDeadlock()) {
            reasons.add("deadlock detection is set to WARN");
        }
        if (engine.callbacks.isAnyRunningBut(blocked)) {
            reasons.add("a future's callback is running");
        }
        if (engine.embedder.spansProcess() && engine.callbacks.areAwaitedInAnotherWorld()) {
            reasons.add("a future of another world is pending");
        }
        for (Thread thread : engine.embedder.runningThreads(engine.progress.callers.threads(), blocked)) {
            reasons.add("thread \"" + Words.thread(thread) + "\" is running");
        }
        return reasons;
    }

    private Snapshot.Call call(Wait wait) {
        return new Snapshot.Call(
                wait.describe(),
                wait.site(engine.embedder::callSite),
                Words.thread(wait.thread),
                TimeUnit.NANOSECONDS.toMillis(nowNanos() - wait.startNanos),
                switch (wait.awaited().getFirst()) {
                    case Collective collective -> collective.name();
                    case Composite composite -> composite.name();
                    default -> "";
                });
    }

    private List<String> hints(List<Wait> shown) {
        Stream<String> nearMisses = shown.stream()
                .flatMap(wait -> wait.awaited().stream()
                        .limit(MAX_CALLS)
                        .flatMap(awaited -> Hints.about(awaited).stream())
                        .limit(1));
        return Stream.concat(nearMisses, Hints.aboutOffers(engine.messages).stream())
                .toList();
    }

    private List<Snapshot.Traffic> traffic(boolean all) {
        List<Snapshot.Traffic> traffic = new ArrayList<>();
        for (Peer peer : engine.messages.peers()) {
            Channel channel = peer.channel;
            boolean busy = peer.outbox.wantsRoom() || peer.transfers.isMoving();
            if (all || busy || peer.departure() != null || channel.verbsReceived() + channel.verbsSent() > 0) {
                traffic.add(new Snapshot.Traffic(
                        peer.rank,
                        channel.transport(),
                        channel.verbsSent(),
                        channel.verbsReceived(),
                        peer.bytesSent(),
                        peer.bytesReceived(),
                        busy,
                        Objects.requireNonNullElse(peer.departure(), "")));
            }
        }
        return traffic;
    }
}
