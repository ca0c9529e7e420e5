package io.rankwire.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.MismatchException;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Rounds;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether all ranks made the same {@link Call}. The {@link Opening} carries a digest of each, which is mostly
 * enough. If the digests differ, a second opening carries the calls in full. That names the ranks that disagree, or shows
 * that some tensors are merely flat.
 *
 * <pre>
 *   a call in full, in 8-byte words:  count | dimensions | shape | with counts: bytes sent to each, bytes expected from each
 * </pre>
 */
public final class Agreement {
    private static final int MAX_CALLS_NAMED = 4;
    private static final int SHAPE = 2;

    private final Collective owner;
    private final Rounds rounds;
    private final int rank;
    private final Call call;
    private final Opening opening;
    private @Nullable Opening inquiry;
    private boolean reached;

    /** Takes over an opening that has just been made. */
    public Agreement(Collective owner, Rounds rounds, int rank, Call call, Opening opening) {
        this.owner = owner;
        this.rounds = rounds;
        this.rank = rank;
        this.call = call;
        this.opening = opening;
    }

    Opening opening() {
        return opening;
    }

    /**
     * Posts the next round. Returns false, having posted nothing, once the ranks are known to agree.
     *
     * @throws MismatchException on every rank, if they do not
     */
    public boolean nextRound() {
        if (reached) {
            return false;
        }
        if (inquiry == null && opening.nextRound()) {
            return true;
        }
        reached = (inquiry == null && digestsAgree()) || !inquire();
        return !reached;
    }

    private boolean digestsAgree() {
        long code = call.code();
        long sum = 0;
        for (int member = 0; member < opening.size; member++) {
            if (opening.code(member) != code || (!call.kind().uneven && opening.digest(member) != opening.digest(0))) {
                return false;
            }
            sum += opening.digest(member);
        }
        return !call.kind().uneven || sum == 0;
    }

    private boolean inquire() {
        if (inquiry == null) {
            inquiry = Opening.of(rounds, rank, opening.size, call, MemorySegment.ofArray(inFull()));
        }
        if (inquiry.nextRound()) {
            return true;
        }
        checkCalls(inquiry);
        if (call.kind().uneven) {
            checkCounts(inquiry);
        }
        return false;
    }

    private long[] inFull() {
        LongStream.Builder words = LongStream.builder().add(call.count()).add(call.shape().length);
        Arrays.stream(call.shape()).forEach(words);
        Call.Counts counts = call.counts();
        if (counts != null) {
            Arrays.stream(counts.sends().bytes).forEach(words);
            Arrays.stream(counts.receives().bytes).forEach(words);
        }
        return words.build().toArray();
    }

    private void checkCalls(Opening full) {
        List<Call> calls = IntStream.range(0, full.size)
                .mapToObj(member -> Call.decode(full.code(member), word(full, member, 0), shape(full, member)))
                .toList();
        long shapes = calls.stream()
                .filter(each -> each.shape().length != 1)
                .map(each -> Arrays.toString(each.shape()))
                .distinct()
                .count();
        if (shapes > 1 || calls.stream().anyMatch(each -> each.code() != call.code() || each.count() != call.count())) {
            throw disagreement(whoCalledWhat(calls));
        }
    }

    private void checkCounts(Opening full) {
        int elementBytes = Objects.requireNonNull(call.dtype()).byteSize();
        for (int src = 0; src < full.size; src++) {
            for (int dst = 0; dst < full.size; dst++) {
                long sent = partBytes(full, src, dst) / elementBytes;
                long expected = partBytes(full, dst, full.size + src) / elementBytes;
                if (sent != expected) {
                    throw disagreement("rank " + src + " sends " + sent + " elements to rank " + dst
                            + ", which expects " + expected);
                }
            }
        }
    }

    private static long[] shape(Opening full, int member) {
        return full.attachment(member, SHAPE * Long.BYTES, word(full, member, 1) * Long.BYTES)
                .toArray(JAVA_LONG_UNALIGNED);
    }

    private static long partBytes(Opening full, int member, int index) {
        return word(full, member, SHAPE + word(full, member, 1) + index);
    }

    private static long word(Opening full, int member, long index) {
        return full.attachment(member, index * Long.BYTES, Long.BYTES).get(JAVA_LONG_UNALIGNED, 0);
    }

    /** The fewest ranks come first, since they are the likeliest to be wrong. */
    private static String whoCalledWhat(List<Call> calls) {
        Map<String, List<Integer>> callers = new LinkedHashMap<>();
        for (int member = 0; member < calls.size(); member++) {
            callers.computeIfAbsent(calls.get(member).toString(), _ -> new ArrayList<>())
                    .add(member);
        }
        return callers.entrySet().stream()
                        .sorted(Comparator.comparingInt(
                                entry -> entry.getValue().size()))
                        .limit(MAX_CALLS_NAMED)
                        .map(entry -> Words.ranks(entry.getValue()) + " called " + entry.getKey())
                        .collect(Collectors.joining("; "))
                + (callers.size() > MAX_CALLS_NAMED ? "; and so on" : "");
    }

    private MismatchException disagreement(String how) {
        return new MismatchException(owner.subject() + " failed, because the ranks disagree: " + how
                + ". Every rank of a group must make matching collective calls, in the same order");
    }
}
