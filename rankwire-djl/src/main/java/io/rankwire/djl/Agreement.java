package io.rankwire.djl;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.util.List;
import java.util.zip.CRC32C;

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

    /** Like {@link #require}, for use in every step: while the ranks agree, only a hash of the facts travels. */
    static void check(ProcessGroup group, List<String> facts, String advice) {
        CRC32C hash = new CRC32C();
        hash.update(String.join("\n", facts).getBytes(UTF_8));
        long[] extremes = {hash.getValue(), -hash.getValue()};
        group.allReduce(Tensor.wrap(extremes), ReduceOp.MAX);
        if (extremes[0] != -extremes[1]) {
            require(group, facts, advice);
        }
    }

    private static String fact(List<String> facts, int line) {
        return line < facts.size() ? facts.get(line) : "nothing";
    }
}
