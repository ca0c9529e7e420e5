package io.rankwire.gloo.internal.schedule;

import io.rankwire.gloo.internal.wire.Slots;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.type.Operator;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * {@code allReduce}, {@code reduce} and {@code reduceScatter}, over a ring that runs towards the lower ranks.
 *
 * <p>In step i of the first phase, rank r sends the ith {@linkplain Segments segment} from chunk r + 1 on, and combines its
 * own values with the ith from chunk r + 2 on. So chunk c is accumulated in the order c - 1, c - 2, ..., c. The finished chunks
 * then go round the ring too, or straight to the root. Gloo has no {@code reduceScatter}: PyTorch reduces the whole and keeps a
 * part. Empty segments are never sent.
 */
final class RingReduction extends Schedule {
    /** A step's send needs the result of the step a chunk earlier, and a chunk has at least this many. */
    private static final int STEPS_PER_ROUND = 2;

    private enum Phase {
        COMBINE,
        CIRCULATE,
        GATHER,
        FINISH
    }

    private final Segments segments;
    private final Arithmetic arithmetic;
    private final Operator op;
    private final boolean toAll;

    /** The steps that carry a chunk all the way round. */
    private final long steps;

    /** The part of the result that the output holds. */
    private final long keptOffset;

    private final long keptBytes;

    private Phase phase = Phase.COMBINE;
    private long step;
    private long combinedSteps;
    private long finishedBytes;
    private @Nullable Operand results;
    private @Nullable Operand arrivals;

    RingReduction(
            GlooSchedules shared,
            Call call,
            Operands operands,
            Segments segments,
            long keptOffset,
            long keptBytes,
            boolean blocking) {
        super(shared, call, operands, blocking);
        this.segments = segments;
        this.arithmetic = shared.arithmetic;
        this.op = Objects.requireNonNull(call.op());
        this.toAll = slotKind == Slots.ALL_REDUCE;
        this.steps = segments.count() - segments.perChunk();
        this.keptOffset = keptOffset;
        this.keptBytes = keptBytes;
    }

    private boolean keepsAll() {
        return keptBytes == segments.totalBytes();
    }

    @Override
    protected void prepare() {
        results = keepsAll() || size() == 1 ? null : rounds.largeScratch(segments.totalBytes());
    }

    private Operand results() {
        return results != null ? results : output();
    }

    private Operand arrivals() {
        if (arrivals == null) {
            arrivals = rounds.scratch(STEPS_PER_ROUND * segments.segmentBytes());
        }
        return arrivals;
    }

    @Override
    boolean run() {
        if (segments.totalBytes() == 0) {
            return false;
        }
        if (size() == 1) {
            rounds.copy(input(), 0, output(), 0, keptBytes);
            return false;
        }
        // Small tensors have empty segments, and so rounds with nothing to wait for.
        boolean posted = false;
        while (!posted && phase != Phase.FINISH) {
            posted = switch (phase) {
                case COMBINE -> combine();
                case CIRCULATE -> circulate();
                default -> gather();
            };
        }
        if (posted && phase == Phase.FINISH) {
            onAllPosted();
        }
        return posted ? phase != Phase.FINISH || needsFinishing() : finishPiece();
    }

    /** Each phase returns whether it has posted anything. */
    private boolean combine() {
        for (; combinedSteps < Math.min(step, steps); combinedSteps++) {
            long offset = segments.offset(rank() + 2, combinedSteps);
            long bytes = segments.bytesAt(offset);
            if (bytes > 0) {
                arithmetic.combine(
                        op,
                        Objects.requireNonNull(call.dtype()),
                        input().slice(offset, bytes),
                        arrivals().slice(arrivalOffset(combinedSteps), bytes),
                        results().slice(offset, bytes));
            }
        }
        // Gloo's reduce runs on past the last step that counts.
        long lastStep = toAll ? steps : segments.count() - 2;
        if (step == lastStep) {
            step = 0;
            phase = toAll ? Phase.CIRCULATE : Phase.GATHER;
            return false;
        }
        boolean posted = false;
        for (long end = Math.min(lastStep, step + STEPS_PER_ROUND); step < end; step++) {
            posted |= receiveSegment(segments.offset(rank() + 2, step), arrivals(), arrivalOffset(step));
            posted |= sendSegment(segments.offset(rank() + 1, step), step < segments.perChunk() ? input() : results());
        }
        return posted;
    }

    private long arrivalOffset(long ofStep) {
        return ofStep % STEPS_PER_ROUND * segments.segmentBytes();
    }

    private boolean circulate() {
        boolean posted = false;
        for (long end = Math.min(steps, step + STEPS_PER_ROUND); step < end; step++) {
            long offset = segments.offset(rank() + 1, step);
            posted |= receiveSegment(offset, results(), offset);
            posted |= sendSegment(segments.offset(rank(), step), results());
        }
        phase = step == steps ? Phase.FINISH : phase;
        return posted;
    }

    private boolean receiveSegment(long offset, Operand target, long targetOffset) {
        long bytes = segments.bytesAt(offset);
        if (bytes > 0) {
            receive(neighbour(1), target, targetOffset, bytes);
        }
        return bytes > 0;
    }

    private boolean sendSegment(long offset, Operand source) {
        long bytes = segments.bytesAt(offset);
        if (bytes > 0) {
            send(neighbour(-1), source, offset, bytes);
        }
        return bytes > 0;
    }

    private boolean gather() {
        for (int member = 0; member < size(); member++) {
            long bytes = member == call.root() ? 0 : segments.chunkBytes(member);
            if (bytes > 0 && rank() == call.root()) {
                receive(member, results(), segments.offset(member, 0), bytes);
            } else if (bytes > 0 && rank() == member) {
                send(call.root(), results(), segments.offset(member, 0), bytes);
            }
        }
        phase = Phase.FINISH;
        return true;
    }

    private boolean needsFinishing() {
        return keptBytes > 0 && (op == Operator.AVG || !keepsAll());
    }

    /** Takes a piece of the result to the output, and divides it. */
    private boolean finishPiece() {
        if (!needsFinishing()) {
            return false;
        }
        long bytes = Math.min(Segments.MAX_BYTES, keptBytes - finishedBytes);
        if (!keepsAll()) {
            output().put(finishedBytes, results().slice(keptOffset + finishedBytes, bytes));
        }
        if (op == Operator.AVG) {
            arithmetic.divide(Objects.requireNonNull(call.dtype()), output().slice(finishedBytes, bytes), size());
        }
        finishedBytes += bytes;
        return finishedBytes < keptBytes;
    }
}
