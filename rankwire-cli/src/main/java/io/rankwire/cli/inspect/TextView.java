package io.rankwire.cli.inspect;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** The ranks of a job, for a person: a headline, a row for each rank, and the details if the ranks are few. */
public final class TextView {
    private static final int MAX_RANKS_IN_DETAIL = 4;

    private TextView() {}

    public static String of(List<RankView> all, List<RankView> shown) {
        Table table = new Table("RANK", "PID", "STATE", "FOR", "UNMATCHED", "SENT", "RECEIVED", "LINKS", "DOING");
        shown.forEach(view -> addRow(table, view));
        String details = shown.size() > MAX_RANKS_IN_DETAIL
                ? "\nAdd --rank R for a rank's messages, recent operations and peers.\n"
                : shown.stream().map(TextView::details).collect(joining());
        return headline(all) + "\n\n" + table.render("") + details;
    }

    private static String headline(List<RankView> ranks) {
        return ranks.stream()
                .collect(groupingBy(RankView::state, TreeMap::new, mapping(RankView::rank, toList())))
                .entrySet()
                .stream()
                .map(entry ->
                        Words.ranks(entry.getValue()) + " " + entry.getKey().word())
                .collect(joining("; ", "Job of " + Words.count(ranks.size(), "rank") + ": ", ""));
    }

    private static void addRow(Table table, RankView view) {
        Snapshot snapshot = view.snapshot();
        List<Snapshot.Call> waits = view.waits();
        String doing = view.note();
        if (!waits.isEmpty()) {
            doing = call(waits.getFirst()) + (waits.size() > 1 ? ", and more" : "");
        } else if (snapshot != null && !snapshot.recent().isEmpty()) {
            doing = "last: " + snapshot.recent().getLast();
        }
        table.add(
                view.rank(),
                view.contact() == null ? "-" : view.contact().pid(),
                view.state().word(),
                waits.isEmpty() ? "-" : time(waits.getFirst().waitedMillis()),
                snapshot == null ? "-" : snapshot.heldCount(),
                total(view, Snapshot.Traffic::bytesSent),
                total(view, Snapshot.Traffic::bytesReceived),
                snapshot == null ? "-" : links(view),
                doing);
    }

    private static String total(RankView view, ToLongFunction<Snapshot.Traffic> bytes) {
        return view.snapshot() == null
                ? "-"
                : Words.bytes(view.peers().stream().mapToLong(bytes).sum());
    }

    private static String links(RankView view) {
        return view.peers().stream()
                .filter(traffic -> traffic.peer() != view.rank())
                .map(Snapshot.Traffic::transport)
                .distinct()
                .sorted()
                .collect(joining("+"));
    }

    private static String call(Snapshot.Call call) {
        return call.text() + (call.site().isEmpty() ? "" : " at " + call.site());
    }

    private static String time(long millis) {
        long seconds = millis / 1000;
        if (seconds < 60) {
            return String.format(Locale.ROOT, "%.1f s", millis / 1000.0);
        }
        return seconds < 3600
                ? seconds / 60 + " min " + seconds % 60 + " s"
                : seconds / 3600 + " h " + seconds / 60 % 60 + " min";
    }

    private static String details(RankView view) {
        Snapshot snapshot = view.snapshot();
        if (snapshot == null) {
            return "";
        }
        List<String> unmatched = each(snapshot.held(), held -> "from rank " + held.source() + ": " + held.text());
        if (snapshot.heldCount() > unmatched.size()) {
            unmatched.add("and " + (snapshot.heldCount() - unmatched.size()) + " more");
        }
        return "\nRank " + view.rank() + " at " + Objects.requireNonNullElse(view.address(), "-") + "\n"
                + section(
                        "waits",
                        each(
                                view.waits(),
                                call -> call(call) + ", in thread \"" + call.thread() + "\" for "
                                        + time(call.waitedMillis())))
                + section(
                        "needs", snapshot.blockers().isEmpty() ? List.of() : List.of(Words.ranks(snapshot.blockers())))
                + section("may act", snapshot.others())
                + section("unmatched", unmatched)
                + section("hint", snapshot.hints())
                + section("recent", snapshot.recent())
                + section("peers", peers(view));
    }

    /** Peers with nothing to tell share a line, so that a ring of 64 ranks takes three. */
    private static List<String> peers(RankView view) {
        List<String> lines = new ArrayList<>();
        TreeMap<String, List<Integer>> idle = new TreeMap<>();
        for (Snapshot.Traffic traffic : view.peers()) {
            if (traffic.bytesSent() + traffic.bytesReceived() > 0
                    || !traffic.departure().isEmpty()) {
                lines.add("rank " + traffic.peer() + " by " + traffic.transport() + ": sent "
                        + Words.bytes(traffic.bytesSent()) + ", received " + Words.bytes(traffic.bytesReceived())
                        + (traffic.departure().isEmpty() ? "" : "; it " + traffic.departure()));
            } else if (traffic.peer() != view.rank()) {
                idle.computeIfAbsent(traffic.transport(), _ -> new ArrayList<>())
                        .add(traffic.peer());
            }
        }
        idle.forEach((transport, ranks) -> lines.add(Words.ranks(ranks) + " by " + transport + ": no bytes yet"));
        return lines;
    }

    private static <T> List<String> each(List<T> items, Function<T, String> line) {
        return new ArrayList<>(items.stream().map(line).toList());
    }

    private static String section(String heading, List<String> lines) {
        StringBuilder text = new StringBuilder();
        for (String line : lines) {
            text.append("  %-9s  %s\n".formatted(text.isEmpty() ? heading : "", Table.printable(line)));
        }
        return text.toString();
    }
}
