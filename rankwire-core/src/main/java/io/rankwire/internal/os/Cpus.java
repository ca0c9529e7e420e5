package io.rankwire.internal.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;

/** The processors on which a process may run, as Linux lists them: {@code 0-3,8}. */
public final class Cpus {
    /** Stands for whichever the reader may use itself. */
    public static final String UNKNOWN = "";

    private static final String KEY = "Cpus_allowed_list:";
    private static final int MAX_CPUS = 1 << 16;

    /** This process's, when it started. */
    public static final String SELF = read();

    private Cpus() {}

    private static String read() {
        try {
            String status = new String(Files.readAllBytes(Path.of("/proc/self/status")), ISO_8859_1);
            int start = status.indexOf(KEY);
            return start < 0
                    ? UNKNOWN
                    : status.substring(start + KEY.length(), status.indexOf('\n', start))
                            .strip();
        } catch (IOException notLinux) {
            return UNKNOWN;
        }
    }

    /**
     * Returns whether a process has to share its processors. Ranks that a launcher has bound to a core each do not.
     *
     * @param all those of each process on the host, this one included
     * @param usable how many this one can keep busy, which a container's quota may make fewer than it may run on
     */
    public static boolean areOversubscribed(String own, List<String> all, int usable) {
        BitSet mine = parse(own);
        BitSet shared = new BitSet();
        int rivals = 0;
        for (String list : all) {
            BitSet theirs = parse(list);
            if (mine.isEmpty() || theirs.isEmpty() || theirs.intersects(mine)) {
                shared.or(theirs);
                rivals++;
            }
        }
        return rivals > (usable == mine.cardinality() ? shared.cardinality() : usable);
    }

    private static BitSet parse(String list) {
        BitSet cpus = new BitSet();
        try {
            for (String range : list.isEmpty() ? new String[0] : list.split(",", -1)) {
                int last = Integer.parseInt(range.substring(range.indexOf('-') + 1));
                cpus.set(Integer.parseInt(range.split("-", -1)[0]), Math.min(last, MAX_CPUS) + 1);
            }
        } catch (NumberFormatException | IndexOutOfBoundsException malformed) {
            // A peer's list is only a hint.
            cpus.clear();
        }
        return cpus;
    }
}
