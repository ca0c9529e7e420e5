package io.rankwire.internal.diagnose;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** Phrases that errors and reports share. */
public final class Words {
    private static final int MAX_RUNS = 12;

    private Words() {}

    /** Returns text such as {@code rank 3}, {@code ranks 0, 1 and 2} or {@code ranks 0-40 and 63}. */
    public static String ranks(Collection<Integer> ranks) {
        List<Integer> sorted = ranks.stream().distinct().sorted().toList();
        List<String> runs = new ArrayList<>();
        int next = 0;
        while (next < sorted.size() && runs.size() < MAX_RUNS) {
            int last = next;
            while (last + 1 < sorted.size() && sorted.get(last + 1) == sorted.get(last) + 1) {
                last++;
            }
            boolean isRun = last - next >= 3;
            runs.add(sorted.get(next) + (isRun ? "-" + sorted.get(last) : ""));
            next = (isRun ? last : next) + 1;
        }
        if (next < sorted.size()) {
            runs.add((sorted.size() - next) + " more");
        }
        if (runs.isEmpty()) {
            return "no rank";
        }
        String tail = runs.removeLast();
        return (sorted.size() == 1 ? "rank " : "ranks ")
                + (runs.isEmpty() ? "" : String.join(", ", runs) + " and ")
                + tail;
    }

    public static String duration(long nanos) {
        return BigDecimal.valueOf(nanos / 1_000_000, 3).stripTrailingZeros().toPlainString() + " s";
    }

    public static String bytes(long bytes) {
        int power = bytes < 1024 ? 0 : Math.min(4, (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10);
        String number = String.format(Locale.ROOT, "%.1f", (double) bytes / (1L << (10 * power)));
        return number.replace(".0", "") + " "
                + List.of("B", "KiB", "MiB", "GiB", "TiB").get(power);
    }

    public static String thread(Thread thread) {
        return thread.getName().isEmpty() ? "#" + thread.threadId() : thread.getName();
    }

    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }
}
