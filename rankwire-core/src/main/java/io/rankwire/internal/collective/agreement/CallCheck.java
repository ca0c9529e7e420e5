package io.rankwire.internal.collective.agreement;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Rounds;
import io.rankwire.internal.collective.ThreadRole;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.p2p.CallText;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether all ranks made the same {@link Call}. The {@link Agreement} carries a digest of each, which is mostly
 * enough. If the digests differ, a second agreement carries the calls in full. That names the ranks that disagree, or shows
 * that some tensors are merely flat. If they do disagree, a third carries the source line of each call.
 *
 * <pre>
 *   a call in full, in 8-byte words:  count | dimensions | dim | shape | with counts: bytes sent to each, bytes expected from each
 *   and then the {@link ThreadRole} of its caller
 * </pre>
 */
public final class CallCheck {
    private static final int MAX_CALLS_NAMED = 4;
    private static final int MAX_SITES_NAMED = 8;
    private static final int SHAPE = 3;

    private final Collective owner;
    private final Call call;
    private final ThreadRole role;
    private final Agreement agreement;

    /** Makes an agreement among the same ranks, with an attachment. */
    private final Function<MemorySegment, Agreement> reopen;

    /** Gives the group's rank for a member of the agreement. */
    private final IntUnaryOperator groupRank;

    private @Nullable Agreement inquiry;
    private boolean reached;

    // Set once the ranks are known to disagree.
    private @Nullable String difference;
    private @Nullable Agreement sites;

    /** Takes over an agreement that has just been made. */
    public CallCheck(Collective owner, Rounds rounds, int rank, Call call, Agreement agreement) {
        this(
                owner,
                rounds,
                call,
                agreement,
                attachment -> Agreement.of(rounds, rank, agreement.size, call, attachment),
                IntUnaryOperator.identity());
    }

    private CallCheck(
            Collective owner,
            Rounds rounds,
            Call call,
            Agreement agreement,
            Function<MemorySegment, Agreement> reopen,
            IntUnaryOperator groupRank) {
        this.owner = owner;
        this.call = call;
        this.role = rounds.callersRole();
        this.agreement = agreement;
        this.reopen = reopen;
        this.groupRank = groupRank;
    }

    /**
     * Starts one among some or all of a group's ranks, which are given in ascending order. Among some, the digests of a
     * call with counts do not cancel, so it always takes the second agreement.
     */
    public static CallCheck among(int[] ranks, Communicator group, Collective owner, Rounds rounds, Call call) {
        if (ranks.length == group.size()) {
            return new CallCheck(
                    owner, rounds, group.rank(), call, Agreement.of(rounds, group.rank(), group.size(), call, null));
        }
        int own = Arrays.binarySearch(ranks, group.rank());
        IntUnaryOperator groupRank = member -> ranks[member];
        return new CallCheck(
                owner,
                rounds,
                call,
                new BruckAgreement(rounds, own, ranks.length, groupRank, call, 0, null),
                attachment -> new BruckAgreement(rounds, own, ranks.length, groupRank, call, 0, attachment),
                groupRank);
    }

    public Agreement agreement() {
        return agreement;
    }

    /**
     * Posts the next round. Returns false, having posted nothing, once the ranks are known to agree.
     *
     * @throws Failure.Mismatch on every rank, if they do not
     */
    @NotInlined
    public boolean nextRound() {
        if (reached) {
            return false;
        }
        if (inquiry == null && agreement.nextRound()) {
            return true;
        }
        reached = (inquiry == null && digestsAgree()) || !inquire();
        return !reached;
    }

    private boolean digestsAgree() {
        long code = call.code();
        long sum = 0;
        for (int member = 0; member < agreement.size; member++) {
            if (agreement.code(member) != code
                    || (!call.kind().uneven && agreement.digest(member) != agreement.digest(0))) {
                return false;
            }
            sum += agreement.digest(member);
        }
        return !call.kind().uneven || sum == 0;
    }

    private boolean inquire() {
        if (inquiry == null) {
            inquiry = reopen.apply(inFull());
        }
        if (inquiry.nextRound()) {
            return true;
        }
        if (difference == null) {
            difference = findDifference(inquiry);
            if (difference == null || owner.awaitSite()) {
                return difference != null;
            }
        }
        if (sites == null) {
            sites = reopen.apply(MemorySegment.ofArray(owner.site().getBytes(UTF_8)));
        }
        if (sites.nextRound()) {
            return true;
        }
        throw new Failure.Mismatch(owner.subject() + " failed, because the ranks disagree: " + difference
                + ". Every rank of a group must make matching collective calls, in the same order"
                + whoCalledWhere(sites));
    }

    private @Nullable String findDifference(Agreement full) {
        String found = compareCalls(full);
        found = found != null ? found : compareRoles(full);
        return found != null || !call.kind().uneven ? found : compareCounts(full);
    }

    private MemorySegment inFull() {
        LongStream.Builder words =
                LongStream.builder().add(call.count()).add(call.shape().length).add(call.dim());
        Arrays.stream(call.shape()).forEach(words);
        Call.Counts counts = call.counts();
        if (counts != null) {
            Arrays.stream(counts.sends().bytes).forEach(words);
            Arrays.stream(counts.receives().bytes).forEach(words);
        }
        MemorySegment numbers = MemorySegment.ofArray(words.build().toArray());
        MemorySegment text = MemorySegment.ofArray(role.toBytes());
        MemorySegment all = MemorySegment.ofArray(new byte[(int) (numbers.byteSize() + text.byteSize())])
                .copyFrom(numbers);
        all.asSlice(numbers.byteSize()).copyFrom(text);
        return all;
    }

    private @Nullable String compareCalls(Agreement full) {
        List<Call> calls = IntStream.range(0, full.size)
                .mapToObj(member -> Call.decode(
                        full.code(member), word(full, member, 0), shape(full, member), (int) word(full, member, 2)))
                .toList();
        if (calls.stream()
                        .anyMatch(each ->
                                each.code() != call.code() || each.count() != call.count() || each.dim() != call.dim())
                || !shapesFit(calls, full)) {
            return whoCalledWhat(calls);
        }
        return null;
    }

    /** The calls are otherwise equal. */
    private boolean shapesFit(List<Call> calls, Agreement full) {
        long[] longest = calls.stream()
                .map(Call::shape)
                .filter(shape -> shape.length != 1)
                .max(Comparator.comparingInt(shape -> shape.length))
                .orElse(Shapes.FLAT);
        return IntStream.range(0, full.size).allMatch(member -> {
            long[] shape = calls.get(member).shape();
            return shape.length == 1 || Arrays.equals(shape, longest) || isOneRow(full, member, shape, longest);
        });
    }

    /** With counts, a rank's part may be a single row of the whole, and so have one dimension less. */
    private boolean isOneRow(Agreement full, int member, long[] shape, long[] whole) {
        Call.Counts counts = call.counts();
        if (counts == null
                || call.op() != null
                || call.kind() == Kind.UNEVEN_ALL_TO_ALL
                || shape.length == 0
                || !Arrays.equals(shape, 1, shape.length, whole, 2, whole.length)) {
            return false;
        }
        int received = call.kind() == Kind.UNEVEN_SCATTER ? counts.sends().bytes.length : 0;
        long bytes = partBytes(full, member, received + Math.max(0, call.root()));
        return bytes == 0
                || bytes == Shapes.byteSize(Objects.requireNonNull(call.dtype()), Shapes.withLength(whole, 1));
    }

    private @Nullable String compareRoles(Agreement full) {
        Call.Counts counts = call.counts();
        Map<ThreadRole, Integer> firstRanks = new LinkedHashMap<>();
        for (int member = 0; member < full.size; member++) {
            long at = Long.BYTES
                    * (SHAPE + word(full, member, 1) + (counts == null ? 0 : 2L * counts.sends().bytes.length));
            byte[] bytes = full.attachment(member, at, full.attachmentBytes(member) - at)
                    .toArray(JAVA_BYTE);
            firstRanks.putIfAbsent(ThreadRole.of(bytes), groupRank.applyAsInt(member));
        }
        for (var one : firstRanks.entrySet()) {
            for (var other : firstRanks.entrySet()) {
                if (one.getKey().swapsWith(other.getKey())) {
                    return "the thread \"" + one.getKey().name() + "\" called it on " + rank(one.getValue())
                            + ", and \""
                            + other.getKey().name() + "\" on " + rank(other.getValue())
                            + ". Both threads use the group on both ranks, so earlier results may be each other's too; give each thread a group of its own with duplicate or newGroup";
                }
            }
        }
        return null;
    }

    private @Nullable String compareCounts(Agreement full) {
        int elementBytes = Objects.requireNonNull(call.dtype()).byteSize();
        int groupSize = Objects.requireNonNull(call.counts()).sends().bytes.length;
        for (int from = 0; from < full.size; from++) {
            for (int to = 0; to < full.size; to++) {
                int src = groupRank.applyAsInt(from);
                int dst = groupRank.applyAsInt(to);
                long sent = partBytes(full, from, dst) / elementBytes;
                long expected = partBytes(full, to, groupSize + src) / elementBytes;
                if (sent != expected) {
                    return rank(src) + " sends " + sent + " elements to " + rank(dst) + ", which expects " + expected;
                }
            }
        }
        // What a rank outside the agreement gives to an all-gather is unknown, but it is the same for all.
        for (int src = 0; src < groupSize && call.kind() == Kind.UNEVEN_ALL_GATHER; src++) {
            long first = partBytes(full, 0, groupSize + src) / elementBytes;
            for (int to = 1; to < full.size; to++) {
                long expected = partBytes(full, to, groupSize + src) / elementBytes;
                if (expected != first) {
                    return rank(groupRank.applyAsInt(0)) + " expects " + first + " elements from " + rank(src)
                            + ", and " + rank(groupRank.applyAsInt(to)) + " expects " + expected;
                }
            }
        }
        return null;
    }

    private static long[] shape(Agreement full, int member) {
        return full.attachment(member, SHAPE * Long.BYTES, word(full, member, 1) * Long.BYTES)
                .toArray(JAVA_LONG_UNALIGNED);
    }

    private static long partBytes(Agreement full, int member, int index) {
        return word(full, member, SHAPE + word(full, member, 1) + index);
    }

    private static long word(Agreement full, int member, long index) {
        return full.attachment(member, index * Long.BYTES, Long.BYTES).get(JAVA_LONG_UNALIGNED, 0);
    }

    private String rank(int member) {
        return ranks(List.of(member));
    }

    private String ranks(List<Integer> members) {
        return CallText.ranks(owner.group(), members);
    }

    private String whoCalledWhat(List<Call> calls) {
        var callers = byText(member -> calls.get(member).toString());
        return callers.stream()
                        .limit(MAX_CALLS_NAMED)
                        .map(entry -> ranks(entry.getValue()) + " called " + entry.getKey())
                        .collect(Collectors.joining("; "))
                + (callers.size() > MAX_CALLS_NAMED ? "; and so on" : "");
    }

    private String whoCalledWhere(Agreement lines) {
        return byText(member -> new String(
                        lines.attachment(member, 0, lines.attachmentBytes(member))
                                .toArray(JAVA_BYTE),
                        UTF_8))
                .stream()
                .filter(entry -> !entry.getKey().isEmpty())
                .limit(MAX_SITES_NAMED)
                .map(entry -> "\n  " + ranks(entry.getValue()) + "  " + entry.getKey())
                .collect(Collectors.joining());
    }

    /** Sorts the ranks by a text. The fewest come first, since they are the likeliest to be wrong. */
    private List<Map.Entry<String, List<Integer>>> byText(IntFunction<String> text) {
        Map<String, List<Integer>> members = new LinkedHashMap<>();
        for (int member = 0; member < agreement.size; member++) {
            members.computeIfAbsent(text.apply(member), _ -> new ArrayList<>()).add(groupRank.applyAsInt(member));
        }
        return members.entrySet().stream()
                .sorted(Comparator.comparingInt(entry -> entry.getValue().size()))
                .toList();
    }
}
