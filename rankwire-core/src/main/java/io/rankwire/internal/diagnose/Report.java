package io.rankwire.internal.diagnose;

import io.rankwire.internal.diagnose.Snapshot.Call;
import io.rankwire.internal.diagnose.Snapshot.Held;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Words the state of some ranks for a person. Alike ranks are folded together, so the length hardly grows with the job. */
final class Report {
    private static final int MAX_RANKS_IN_FULL = 8;
    private static final int MAX_KINDS = 10;
    private static final int EXAMPLES = 3;
    private static final int MAX_ARROWS = 8;

    private record Line(int rank, String text) {}

    private final NavigableMap<Integer, Snapshot> snapshots;
    private final List<String> lines = new ArrayList<>();

    private Report(NavigableMap<Integer, Snapshot> snapshots) {
        this.snapshots = snapshots;
    }

    /** Describes a closed set of ranks. */
    static String deadlock(String title, NavigableMap<Integer, Snapshot> stuck) {
        Report report = new Report(stuck);
        report.lines.add(title + ": " + Words.ranks(stuck.keySet())
                + (stuck.size() == 1 ? " waits on itself" : " wait on each other"));
        report.addCalls();
        report.addCycle(WaitGraph.cycle(stuck));
        return report.finish();
    }

    /** Describes all the ranks, whatever they do. */
    static String survey(NavigableMap<Integer, Snapshot> answers, Collection<Integer> silent) {
        Report report = new Report(answers);
        report.addCalls();
        if (!silent.isEmpty()) {
            report.lines.add("  " + Words.ranks(silent) + "  no answer: frozen, paused or cut off");
        }
        Map<String, Set<Integer>> departed = new LinkedHashMap<>();
        answers.values().stream()
                .flatMap(snapshot -> snapshot.peers().stream())
                .filter(peer -> !peer.departure().isEmpty() && !answers.containsKey(peer.peer()))
                .forEach(peer -> departed.computeIfAbsent(peer.departure(), _ -> new TreeSet<>())
                        .add(peer.peer()));
        departed.forEach((how, ranks) -> report.lines.add("  " + Words.ranks(ranks) + "  " + how));
        var closed = WaitGraph.closedSet(answers.values(), _ -> true);
        if (!closed.isEmpty()) {
            report.addCycle(WaitGraph.cycle(closed));
        }
        return report.finish();
    }

    private String finish() {
        addHeld();
        addHints();
        return String.join("\n", lines);
    }

    private void addCalls() {
        List<Line> all = new ArrayList<>();
        Map<String, List<Line>> byPlace = new LinkedHashMap<>();
        for (Snapshot snapshot : snapshots.values()) {
            if (snapshot.calls().isEmpty()) {
                String text = snapshot.state() == Snapshot.State.CLOSING ? "closing" : "running, not in a wait";
                all.add(new Line(snapshot.rank(), text));
                byPlace.computeIfAbsent(text, _ -> new ArrayList<>()).add(all.getLast());
            }
            for (Call call : snapshot.calls()) {
                String site = call.site().isEmpty() ? "" : "  at " + call.site();
                String thread = snapshot.calls().size() > 1 ? "  on thread \"" + call.thread() + "\"" : "";
                all.add(new Line(snapshot.rank(), call.text() + site + thread));
                String name = call.text().replaceFirst("\\(.*", "(...)");
                byPlace.computeIfAbsent(name + site, _ -> new ArrayList<>()).add(all.getLast());
            }
        }
        if (snapshots.size() <= MAX_RANKS_IN_FULL) {
            all.forEach(this::add);
            return;
        }
        // The odd one out is usually the culprit, so the rarest places come first.
        int examples = byPlace.size() > EXAMPLES ? 1 : EXAMPLES;
        byPlace.entrySet().stream()
                .sorted(Map.Entry.comparingByValue((a, b) -> a.size() - b.size()))
                .limit(MAX_KINDS)
                .forEach(place -> addFolded(place.getKey(), place.getValue(), examples));
        if (byPlace.size() > MAX_KINDS) {
            lines.add("  and calls at " + Words.count(byPlace.size() - MAX_KINDS, "more place"));
        }
    }

    private void addFolded(String place, List<Line> alike, int examples) {
        boolean identical = alike.stream().map(Line::text).distinct().count() == 1;
        int shown = identical ? 0 : Math.min(examples, alike.size());
        alike.subList(0, shown).forEach(this::add);
        if (shown < alike.size()) {
            List<Integer> rest = alike.stream().skip(shown).map(Line::rank).toList();
            lines.add("  " + Words.ranks(rest) + "  " + (identical ? alike.getFirst().text : place));
        }
    }

    private void add(Line line) {
        lines.add("  rank " + line.rank + "  " + line.text);
    }

    private void addCycle(List<Integer> cycle) {
        String start = cycle.stream().limit(MAX_ARROWS).map(String::valueOf).collect(Collectors.joining(" -> "));
        String rest = cycle.size() > MAX_ARROWS ? " -> ... -> " + cycle.getLast() : "";
        lines.add("Cycle of waits: " + start + rest + " -> " + cycle.getFirst());
    }

    private void addHeld() {
        Map<String, List<List<Integer>>> routesByKind = new LinkedHashMap<>();
        long unlisted = 0;
        for (Snapshot snapshot : snapshots.values()) {
            unlisted += snapshot.heldCount();
            for (Held held : snapshot.held()) {
                routesByKind
                        .computeIfAbsent(held.text(), _ -> new ArrayList<>())
                        .add(List.of(held.source(), snapshot.rank()));
            }
        }
        List<String> kinds = new ArrayList<>();
        for (var kind : routesByKind.entrySet().stream().limit(EXAMPLES).toList()) {
            List<String> routes = kind.getValue().stream()
                    .distinct()
                    .sorted((a, b) -> a.getFirst() - b.getFirst())
                    .limit(MAX_ARROWS)
                    .map(route -> route.getFirst() + " -> " + route.getLast())
                    .toList();
            unlisted -= routes.size();
            kinds.add(String.join(", ", routes) + " (" + kind.getKey() + ")");
        }
        if (!kinds.isEmpty()) {
            lines.add("Sent but not received: " + String.join("; ", kinds)
                    + (unlisted > 0 ? "; and " + unlisted + " more" : ""));
        }
    }

    private void addHints() {
        List<String> hints = new ArrayList<>(absentFromCollectives());
        snapshots.values().forEach(snapshot -> hints.addAll(snapshot.hints()));
        hints.stream().distinct().limit(EXAMPLES).forEach(hint -> lines.add("Hint: " + hint));
        snapshots.values().stream()
                .filter(snapshot -> !snapshot.others().isEmpty())
                .limit(EXAMPLES)
                .forEach(snapshot -> lines.add(
                        "Rank " + snapshot.rank() + " might still send: " + String.join(", ", snapshot.others())));
    }

    private boolean isInACall(int rank) {
        Snapshot snapshot = snapshots.get(rank);
        return snapshot != null && !snapshot.calls().isEmpty();
    }

    private List<String> absentFromCollectives() {
        Map<String, Set<Integer>> inside = new LinkedHashMap<>();
        Map<String, Set<Integer>> awaited = new LinkedHashMap<>();
        for (Snapshot snapshot : snapshots.values()) {
            for (Call call : snapshot.calls()) {
                if (!call.collective().isEmpty()) {
                    inside.computeIfAbsent(call.collective(), _ -> new TreeSet<>())
                            .add(snapshot.rank());
                    awaited.putIfAbsent(call.collective(), new TreeSet<>());
                }
            }
        }
        for (Snapshot snapshot : snapshots.values()) {
            for (Snapshot.Pending pending : snapshot.collectives()) {
                Set<Integer> ranks = awaited.get(pending.name());
                if (ranks != null) {
                    ranks.addAll(pending.blockers());
                    inside.computeIfAbsent(pending.name(), _ -> new TreeSet<>()).add(snapshot.rank());
                }
            }
        }
        List<String> hints = new ArrayList<>();
        awaited.forEach((collective, ranks) -> {
            ranks.removeAll(inside.getOrDefault(collective, Set.of()));
            // One that is in no wait has not made another call in its place, as far as anybody can tell.
            List<Integer> elsewhere = ranks.stream().filter(this::isInACall).toList();
            List<Integer> late = ranks.stream()
                    .filter(rank -> snapshots.containsKey(rank) && !isInACall(rank))
                    .toList();
            if (!elsewhere.isEmpty()) {
                hints.add(Words.ranks(elsewhere) + (elsewhere.size() == 1 ? " is" : " are") + " not in " + collective
                        + ". Every rank of a group must call its collectives, in the same order.");
            }
            if (!late.isEmpty()) {
                hints.add(Words.ranks(late) + (late.size() == 1 ? " is" : " are") + " not in " + collective
                        + ", nor in any other wait. To wait for a rank that is busy or idle, use withTimeout.");
            }
        });
        return hints;
    }
}
