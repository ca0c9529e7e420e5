package io.rankwire.internal.diagnose;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.diagnose.Snapshot.State;
import io.rankwire.internal.memory.Hashing;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * One rank's part in finding deadlocks. It costs nothing until a wait has lasted.
 *
 * <p>A rank that has waited a while asks every rank for a {@link Snapshot}, twice a second. Hearing a lower rank ask, it
 * holds back, so a job has about one investigator. If some ranks wait only on each other, they are asked again, and if
 * their answers have not changed, they get the verdict. Each passes the verdict on to the others before it throws, so
 * the verdict reaches a rank ahead of the news that a peer has exited because of it.
 *
 * <p>Guarded by the engine's lock.
 */
public final class Investigator {
    private static final long SUSPECT_AFTER_NANOS = 400_000_000;
    private static final long INTERVAL_NANOS = 500_000_000;
    private static final long ANSWER_NANOS = 500_000_000;
    private static final long DEFER_NANOS = INTERVAL_NANOS + 2 * ANSWER_NANOS;
    /** A correct program may pass through the same waits at every step, and hears of them again only if they last this long. */
    private static final long WARN_AGAIN_AFTER_MILLIS = 10_000;

    /** What the investigator needs of its rank. */
    public interface Host {
        int rank();

        long nowNanos();

        /** Returns the other ranks that can still be asked. */
        Collection<Integer> reachablePeers();

        void send(int peer, byte[] message);

        /** Describes the rank. For a verdict, it makes sure that no thread could act, which may take until a later round. */
        Snapshot snapshot(boolean forVerdict);

        long epoch();

        /** Returns how long the same untimed waits have been pending, or 0 if there are none. */
        long quietNanos();

        /** Makes the untimed waits throw, which starts a new epoch. */
        void convict(String report);

        void warn(String report);
    }

    private enum Kind {
        /** Asked by an investigator. */
        ROUTINE_QUERY,
        /** Asked of the ranks that seem stuck. */
        VERDICT_QUERY,
        /** Asked once, for a timeout's report. */
        QUERY,
        ANSWER,
        VERDICT,
        /** Tells the ranks in a possible deadlock that the warning has been logged. */
        WARNED
    }

    private record Round(
            long deadlineNanos,
            Set<Integer> awaited,
            NavigableMap<Integer, Snapshot> answers,
            BiConsumer<NavigableMap<Integer, Snapshot>, Set<Integer>> then) {}

    private final Host host;
    private final Map<Long, Round> rounds = new HashMap<>();
    private final List<Consumer<String>> awaitingSurvey = new ArrayList<>();
    private final Map<Integer, Long> warnedEpochs = new HashMap<>();
    private final Set<Set<String>> warnedSites = new HashSet<>();
    private long lastRound;
    private long nextNanos;
    private boolean investigating;

    public Investigator(Host host) {
        this.host = host;
        this.nextNanos = host.nowNanos();
    }

    public void tick(long nowNanos) {
        if (!rounds.isEmpty()) {
            for (Map.Entry<Long, Round> round : Map.copyOf(rounds).entrySet()) {
                if (nowNanos - round.getValue().deadlineNanos >= 0) {
                    conclude(round.getKey());
                }
            }
        }
        if (!investigating && nowNanos - nextNanos >= 0 && host.quietNanos() >= SUSPECT_AFTER_NANOS) {
            investigating = true;
            ask(Kind.ROUTINE_QUERY, host.reachablePeers(), (answers, _) -> examine(answers));
        }
    }

    /** Asks every rank what it is doing, and passes the report on within about half a second. */
    public void survey(Consumer<String> then) {
        awaitingSurvey.add(then);
        if (awaitingSurvey.size() == 1) {
            ask(Kind.QUERY, host.reachablePeers(), (answers, silent) -> {
                String report = Report.survey(answers, silent);
                awaitingSurvey.forEach(waiter -> waiter.accept(report));
                awaitingSurvey.clear();
            });
        }
    }

    /** Handles what another rank's investigator sent. Throws {@link Decoder.Malformed} if it is not that. */
    public void onMessage(int peer, byte[] message) {
        Decoder in = new Decoder(message);
        Kind kind = in.getEnum(Kind.class);
        switch (kind) {
            case ROUTINE_QUERY, VERDICT_QUERY, QUERY -> {
                Encoder answer = new Encoder().putEnum(Kind.ANSWER).putLong(in.getLong());
                // A rank that has lost links which this one still has might miss a deadlock that this one can see.
                if (in.getLong() == view() && kind != Kind.QUERY && peer < host.rank()) {
                    nextNanos = host.nowNanos() + DEFER_NANOS;
                }
                host.send(
                        peer,
                        SnapshotCodec.write(answer, host.snapshot(kind == Kind.VERDICT_QUERY))
                                .toBytes());
            }
            case ANSWER -> onAnswer(peer, in.getLong(), SnapshotCodec.read(in));
            case VERDICT -> onVerdict(readEpochs(in), in.getText(), message);
            case WARNED -> warnedEpochs.putAll(readEpochs(in));
        }
    }

    private void ask(
            Kind kind, Collection<Integer> ranks, BiConsumer<NavigableMap<Integer, Snapshot>, Set<Integer>> then) {
        long id = ++lastRound;
        Round round = new Round(host.nowNanos() + ANSWER_NANOS, new TreeSet<>(ranks), new TreeMap<>(), then);
        round.awaited.remove(host.rank());
        rounds.put(id, round);
        byte[] query = new Encoder().putEnum(kind).putLong(id).putLong(view()).toBytes();
        round.awaited.forEach(peer -> host.send(peer, query));
        onAnswer(host.rank(), id, host.snapshot(kind == Kind.VERDICT_QUERY));
    }

    /** Returns a hash of the ranks that this one can ask, itself included. */
    private long view() {
        long hash = Hashing.mix(host.rank() + 1L);
        for (int peer : host.reachablePeers()) {
            hash += Hashing.mix(peer + 1L);
        }
        return hash;
    }

    private void onAnswer(int peer, long id, Snapshot snapshot) {
        if (snapshot.rank() != peer) {
            throw new Decoder.Malformed("the snapshot of another rank");
        }
        Round round = rounds.get(id);
        if (round != null) {
            round.answers.put(peer, snapshot);
            round.awaited.remove(peer);
            if (round.awaited.isEmpty()) {
                conclude(id);
            }
        }
    }

    private void conclude(long id) {
        Round round = rounds.remove(id);
        if (round != null) {
            round.awaited.retainAll(Set.copyOf(host.reachablePeers()));
            round.then.accept(round.answers, round.awaited);
        }
    }

    private void examine(NavigableMap<Integer, Snapshot> first) {
        var stuck = WaitGraph.closedSet(first.values(), snapshot -> snapshot.state() == State.STUCK);
        if (stuck.isEmpty()) {
            warnOnce(first.values());
            rest();
        } else {
            ask(Kind.VERDICT_QUERY, stuck.keySet(), (second, _) -> confirm(stuck, second));
        }
    }

    private void confirm(NavigableMap<Integer, Snapshot> suspects, NavigableMap<Integer, Snapshot> second) {
        if (second.values().stream().anyMatch(Snapshot::isUndecided)) {
            // A verdict without that rank would leave it to find its peers gone.
            rest();
            return;
        }
        var stuck = WaitGraph.closedSet(second.values(), snapshot -> {
            Snapshot before = suspects.get(snapshot.rank());
            return before != null && snapshot.state() == State.STUCK && snapshot.epoch() == before.epoch();
        });
        if (!stuck.isEmpty()) {
            String report = Report.deadlock("Deadlock", stuck);
            Map<Integer, Long> epochs = epochs(stuck);
            tell(epochs, message(Kind.VERDICT, epochs).putText(report).toBytes());
            if (isCurrent(epochs)) {
                host.convict(report);
            }
        } else {
            warnOnce(second.values());
        }
        rest();
    }

    private void onVerdict(Map<Integer, Long> epochs, String report, byte[] message) {
        if (isCurrent(epochs)) {
            tell(epochs, message);
            host.convict(report);
        }
    }

    private void warnOnce(Collection<Snapshot> snapshots) {
        var waiting =
                WaitGraph.closedSet(snapshots, snapshot -> snapshot.quietMillis() >= SUSPECT_AFTER_NANOS / 1_000_000);
        // Ranks that are stuck get a verdict soon enough.
        if (waiting.values().stream().allMatch(snapshot -> snapshot.state() == State.STUCK)) {
            return;
        }
        if (!warnedSites.add(sites(waiting.values()))) {
            waiting = WaitGraph.closedSet(snapshots, snapshot -> snapshot.quietMillis() >= WARN_AGAIN_AFTER_MILLIS);
        }
        Map<Integer, Long> epochs = epochs(waiting);
        if (!warnedEpochs.entrySet().containsAll(epochs.entrySet())) {
            warnedEpochs.putAll(epochs);
            tell(epochs, message(Kind.WARNED, epochs).toBytes());
            host.warn(Report.deadlock("Possible deadlock", waiting));
        }
    }

    private static Set<String> sites(Collection<Snapshot> snapshots) {
        return snapshots.stream()
                .flatMap(snapshot -> snapshot.calls().stream())
                .map(Snapshot.Call::site)
                .collect(Collectors.toSet());
    }

    private void rest() {
        investigating = false;
        long soonest = host.nowNanos() + INTERVAL_NANOS;
        nextNanos = nextNanos - soonest > 0 ? nextNanos : soonest;
    }

    private boolean isCurrent(Map<Integer, Long> epochs) {
        Long own = epochs.get(host.rank());
        return own != null && own == host.epoch();
    }

    private void tell(Map<Integer, Long> epochs, byte[] message) {
        host.reachablePeers().stream().filter(epochs::containsKey).forEach(peer -> host.send(peer, message));
    }

    private static Map<Integer, Long> epochs(NavigableMap<Integer, Snapshot> snapshots) {
        Map<Integer, Long> epochs = new TreeMap<>();
        snapshots.forEach((rank, snapshot) -> epochs.put(rank, snapshot.epoch()));
        return epochs;
    }

    private static Encoder message(Kind kind, Map<Integer, Long> epochs) {
        Encoder out = new Encoder().putEnum(kind);
        return out.putList(epochs.entrySet(), e -> out.putInt(e.getKey()).putLong(e.getValue()));
    }

    private static Map<Integer, Long> readEpochs(Decoder in) {
        Map<Integer, Long> epochs = new TreeMap<>();
        in.getList(() -> Map.entry(in.getInt(), in.getLong())).forEach(e -> epochs.put(e.getKey(), e.getValue()));
        return epochs;
    }
}
