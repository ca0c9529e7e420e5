package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Borrowed;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.collective.algorithm.Level.Range;
import io.rankwire.internal.kernel.Reducer;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code allReduce} and {@code reduce}. The tensor is cut into stripes, which pass through a pipeline of stages, a round
 * each.
 *
 * <p>On the way up, at each {@link Level} the members of a team lend each piece to its owner, who combines the copies in
 * the team's order and takes the partial result to the next level. For {@code allReduce} the results then come down the
 * same way; for {@code reduce} the top owners send them to the root. Each element is finished by one rank, so all get the
 * same bits. A rank sends about twice the tensor, in at most 14 messages per level and stripe.
 */
class Reduce extends Reduction {

    /** This rank's part in one stripe at one level. */
    private static final class Part {
        final Level level;
        final int[] team;
        final int index;
        final Range range;

        /** Holds the range, starting at its element {@code origin}. */
        final Operand source;

        final long origin;
        final Datatype type;
        final @Nullable Borrowed[] loans;

        Part(Level level, int[] team, int index, Range range, Operand source, long origin, Datatype type) {
            this.level = level;
            this.team = team;
            this.index = index;
            this.range = range;
            this.source = source;
            this.origin = origin;
            this.type = type;
            this.loans = new Borrowed[team.length];
        }

        boolean isOwner() {
            return index < level.owners(range);
        }

        Range own() {
            return level.piece(range, index);
        }

        long offset(Range piece) {
            return (piece.from() - origin) * type.byteSize();
        }

        long bytes(Range piece) {
            return piece.count() * type.byteSize();
        }
    }

    private record Stripe(Range range, int firstRound, List<Part> parts, List<Operand> scratch) {}

    private final boolean toAll;
    private final ArrayDeque<Stripe> stripes = new ArrayDeque<>(0);
    private long nextElement;

    Reduce(Algorithms shared, Call call, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking);
        this.toAll = call.kind() == Kind.ALL_REDUCE;
    }

    @Override
    @Nullable
    MemorySegment attachment() {
        return size() == 1 ? null : inputIfSmall(call.count() * elementBytes);
    }

    @Override
    @Nullable
    Parts shares() {
        return toAll ? null : Parts.only(size(), call.root(), call.count() * elementBytes);
    }

    @Override
    boolean run(Agreement agreed, int number) {
        if (number == 0 && (size() == 1 || agreed.allHaveAttachments())) {
            if (size() > 1 && (toAll || rank() == call.root())) {
                combineAttachments(agreed, 0, call.count() * elementBytes);
            }
            return false;
        }
        Level bottom = shared.levels();
        int stages = toAll ? 2 * bottom.depth : bottom.depth + 1;
        if (!stripes.isEmpty() && number - stripes.getFirst().firstRound == stages) {
            stripes.removeFirst().scratch.forEach(rounds::free);
        }
        if (nextElement < call.count()) {

            long end = Math.min(call.count(), nextElement + bottom.maxOwners * PIECE_BYTES / elementBytes);
            stripes.addLast(new Stripe(new Range(nextElement, end), number, new ArrayList<>(), new ArrayList<>(0)));
            nextElement = end;
        }
        // The newest first, so that peers can start on it while this rank combines the older ones.
        for (Stripe stripe : stripes.reversed()) {
            runStage(stripe, number - stripe.firstRound, bottom.depth);
        }
        return nextElement < call.count() || number - stripes.getLast().firstRound < stages - 1;
    }

    private void runStage(Stripe stripe, int stage, int depth) {
        Part last = stripe.parts.size() == stage
                        && stage > 0
                        && stripe.parts.getLast().isOwner()
                ? stripe.parts.getLast()
                : null;
        if (stage == 0) {
            goUp(stripe, shared.levels(), stripe.range, input(), 0, dtype);
        } else if (stage < depth) {
            if (last != null) {
                Datatype working = Reducer.workingType(dtype);
                Operand partial = combineIntoScratch(stripe, last, working, false);
                goUp(
                        stripe,
                        last.level.uppers.get(last.index),
                        last.own(),
                        partial,
                        last.own().from(),
                        working);
            }
        } else if (toAll) {
            if (stage == depth && last != null) {
                Range own = last.own();
                combine(last, output().slice(own.from() * elementBytes, own.count() * elementBytes), dtype, true);
            }
            int level = 2 * depth - 1 - stage;
            if (level < stripe.parts.size()) {
                comeDown(stripe.parts.get(level));
            }
        } else {
            sendToRoot(stripe, last);
        }
    }

    private void goUp(Stripe stripe, Level level, Range range, Operand source, long origin, Datatype type) {
        int[] team = shared.teamIn(level);
        Part part = new Part(level, team, Level.indexIn(team, rank()), range, source, origin, type);
        stripe.parts.add(part);
        for (int step = 1; step < team.length; step++) {
            int other = (part.index + step) % team.length;
            if (other < level.owners(range)) {
                Range piece = level.piece(range, other);
                rounds.lend(team[other], source, part.offset(piece), part.bytes(piece));
            }
            if (part.isOwner()) {
                part.loans[other] = rounds.borrow(team[other], part.bytes(part.own()));
            }
        }
    }

    private Operand combineIntoScratch(Stripe stripe, Part part, Datatype type, boolean last) {
        long bytes = part.own().count() * type.byteSize();
        Operand target = rounds.scratch(bytes);
        stripe.scratch.add(target);
        combine(part, target.slice(0, bytes), type, last);
        return target;
    }

    private void combine(Part part, MemorySegment target, Datatype targetType, boolean last) {
        Range own = part.own();
        combine(part.loans, part.source.slice(part.offset(own), part.bytes(own)), part.type, target, targetType, last);
    }

    private void comeDown(Part part) {
        for (int step = 1; step < part.team.length; step++) {
            int other = (part.index + step) % part.team.length;
            if (part.isOwner()) {
                Range own = part.own();
                rounds.send(part.team[other], output(), own.from() * elementBytes, own.count() * elementBytes);
            }
            if (other < part.level.owners(part.range)) {
                receive(part.team[other], part.level.piece(part.range, other));
            }
        }
    }

    private void receive(int src, Range piece) {
        rounds.receive(src, output(), piece.from() * elementBytes, piece.count() * elementBytes);
    }

    private void sendToRoot(Stripe stripe, @Nullable Part top) {
        if (rank() == call.root()) {
            receiveResults(shared.levels(), stripe.range);
        }
        if (top != null) {
            Operand result = combineIntoScratch(stripe, top, dtype, true);
            long bytes = top.own().count() * elementBytes;
            if (rank() == call.root()) {
                output().put(top.own().from() * elementBytes, result.slice(0, bytes));
            } else {
                rounds.send(call.root(), result, 0, bytes);
            }
        }
    }

    private void receiveResults(Level level, Range range) {
        for (int index = 0; index < level.owners(range); index++) {
            if (!level.uppers.isEmpty()) {
                receiveResults(level.uppers.get(index), level.piece(range, index));
            } else if (level.teams[0][index] != rank()) {
                receive(level.teams[0][index], level.piece(range, index));
            }
        }
    }
}
