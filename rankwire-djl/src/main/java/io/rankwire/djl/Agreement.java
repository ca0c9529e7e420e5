package io.rankwire.djl;

import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import java.util.List;

/** Finds differences between ranks that would otherwise let them train on, each with a model of its own. */
final class Agreement {
    private Agreement() {}

    /** A collective. Unless all ranks state the same facts, all throw, naming the first that differs. */
    static void require(ProcessGroup group, List<String> facts, String advice) {
        List<String> all = group.allGatherStrings(String.join("\n", facts));
        for (int rank = 1; rank < all.size(); rank++) {
            if (!all.get(rank).equals(all.getFirst())) {
                List<String> expected = all.getFirst().lines().toList();
                List<String> found = all.get(rank).lines().toList();
                int line = 0;
                while (line < expected.size() && expected.get(line).equals(fact(found, line))) {
                    line++;
                }
                throw new MismatchException("rank " + rank + " has " + fact(found, line) + " where rank 0 has "
                        + fact(expected, line) + "; " + advice);
            }
        }
    }

    private static String fact(List<String> facts, int line) {
        return line < facts.size() ? facts.get(line) : "nothing";
    }
}
