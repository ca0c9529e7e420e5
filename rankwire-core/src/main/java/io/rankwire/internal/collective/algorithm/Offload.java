package io.rankwire.internal.collective.algorithm;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.collective.Rounds;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rounds in which a collective is handed to the GPUs, after its {@link Agreement}. The ranks swap the tickets of their
 * {@link Move}s, and if every rank has one, run them. Then they swap the outcomes, because a GPU cannot tell the data of a
 * peer that gave up from good data.
 *
 * <p>Each rank says in the agreement whether it would offload. So unless all would, they know without another word that the
 * collective is staged, and one on the CPU costs what it always does.
 */
final class Offload {
    /** What fits a frame on every link. */
    private static final int MAX_FAILURE_BYTES = 512;

    private final Algorithm owner;
    private final Rounds rounds;
    private final int rank;
    private final int size;
    private @Nullable Move move;
    private @Nullable Agreement tickets;
    private @Nullable Agreement outcomes;
    private boolean running;

    Offload(Algorithm owner, Rounds rounds, int rank, int size) {
        this.owner = owner;
        this.rounds = rounds;
        this.rank = rank;
        this.size = size;
    }

    static Plan.Pattern pattern(Kind kind) {
        return switch (kind) {
            case BROADCAST -> Plan.Pattern.BROADCAST;
            case ALL_REDUCE -> Plan.Pattern.ALL_REDUCE;
            case REDUCE -> Plan.Pattern.REDUCE;
            case REDUCE_SCATTER -> Plan.Pattern.REDUCE_SCATTER;
            case ALL_GATHER -> Plan.Pattern.ALL_GATHER;
            default -> Plan.Pattern.EXCHANGE;
        };
    }

    /** Returns the parts that need to move, for {@link Plan#sends} or {@link Plan#receives}. */
    static List<Plan.Part> parts(Parts parts, int skippedRank) {
        return IntStream.range(0, parts.bytes.length)
                .filter(member -> parts.bytes[member] > 0 && member != skippedRank)
                .mapToObj(member -> new Plan.Part(member, parts.offsets[member], parts.bytes[member]))
                .toList();
    }

    /** Posts the next round. Returns false, having posted nothing, once it {@link #hasRun} or is left to be staged. */
    boolean nextRound(Agreement agreed) {
        if (tickets == null) {
            if (!agreed.allWouldOffload()) {
                return false;
            }
            move = owner.proposeMove();
            tickets = swap(move == null ? null : move.ticket());
        }
        if (!running) {
            return tickets.nextRound() || start(tickets);
        }
        if (outcomes == null) {
            String failure = move == null ? null : move.failure();
            byte[] text = failure == null ? null : failure.getBytes(UTF_8);
            outcomes = swap(text == null ? null : Arrays.copyOf(text, Math.min(text.length, MAX_FAILURE_BYTES)));
        }
        if (outcomes.nextRound()) {
            return true;
        }
        throwAnyFailure(outcomes);
        return false;
    }

    boolean hasRun() {
        return running;
    }

    private Agreement swap(byte @Nullable [] bytes) {
        return Agreement.of(rounds, rank, size, owner.call, bytes == null ? null : MemorySegment.ofArray(bytes));
    }

    private boolean start(Agreement swapped) {
        List<ByteBuffer> others = new ArrayList<>();
        for (int member = 0; member < size; member++) {
            if (member != rank && swapped.hasAttachment(member)) {
                others.add(ByteBuffer.wrap(attached(swapped, member)));
            }
        }
        running = move != null && others.size() == size - 1 && move.suits(others);
        if (running) {
            owner.runMove(others);
        } else {
            owner.dropMove();
        }
        return running;
    }

    /** One rank's failure aborts the others, so the error gives each rank's reason. */
    private void throwAnyFailure(Agreement swapped) {
        Map<String, List<Integer>> failures = new LinkedHashMap<>();
        for (int member = 0; member < size; member++) {
            if (swapped.hasAttachment(member)) {
                failures.computeIfAbsent(new String(attached(swapped, member), UTF_8), _ -> new ArrayList<>())
                        .add(member);
            }
        }
        if (!failures.isEmpty()) {
            throw new Failure(owner.subject() + " failed"
                    + failures.entrySet().stream()
                            .sorted(Comparator.comparingInt(
                                    entry -> entry.getValue().size()))
                            .map(entry -> " on the GPU of " + Words.ranks(entry.getValue()) + ": " + entry.getKey())
                            .collect(Collectors.joining("; and")));
        }
    }

    private static byte[] attached(Agreement swapped, int member) {
        return swapped.attachment(member, 0, swapped.attachmentBytes(member)).toArray(ValueLayout.JAVA_BYTE);
    }
}
