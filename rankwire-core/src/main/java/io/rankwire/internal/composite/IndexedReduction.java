package io.rankwire.internal.composite;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Views;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/**
 * {@code allReduceIndexed}. An {@code allToAll} gives each rank one share of all the ranks' pairs, it picks the winners, and an
 * {@code allGather} gives those to all.
 *
 * <pre>
 *   a share:  its indices | its values
 * </pre>
 */
public final class IndexedReduction extends Composite {
    private final Datatype dtype;
    private final int width;
    private final long share;
    private final long shareBytes;

    private IndexedReduction(Environment environment, Region values, Operator op, boolean blocking) {
        super(environment, Call.of(Kind.ALL_REDUCE_INDEXED, values, op, Call.NO_ROOT), blocking);
        this.dtype = values.dtype();
        this.width = dtype.byteSize();
        this.share = Math.ceilDiv(values.count(), size);
        this.shareBytes = share * (Long.BYTES + width);
    }

    public static IndexedReduction run(
            Environment environment, Region values, Region indices, Operator op, boolean blocking) {
        var reduction = new IndexedReduction(environment, values, op, blocking);
        reduction.run(() -> reduction.begin(values, indices));
        return reduction;
    }

    private Stage begin(Region values, Region indices) {
        claimOutput(values);
        claimOutput(indices);
        Region pairs = scratch(Datatype.UINT8, size * shareBytes);
        Region candidates = scratch(Datatype.UINT8, size * shareBytes);
        pairs.memory().fill((byte) 0);
        for (int member = 0; count(member) > 0; member++) {
            copy(indices, member * share * Long.BYTES, pairs, indexAt(member, 0), count(member) * Long.BYTES);
            copy(values, member * share * width, pairs, valueAt(member, 0), count(member) * width);
        }
        return new Stage(schedules.allToAll(candidates, pairs, null, null, isBlocking()), () -> {
            pickWinners(candidates.memory());
            return last(schedules.allGather(pairs, Views.slice(candidates, 0, shareBytes), null, isBlocking()), () -> {
                for (int member = 0; count(member) > 0; member++) {
                    store(pairs, indexAt(member, 0), indices, member * share * Long.BYTES, count(member) * Long.BYTES);
                    store(pairs, valueAt(member, 0), values, member * share * width, count(member) * width);
                }
            });
        });
    }

    private long count(int member) {
        return Math.clamp(call.count() - member * share, 0, share);
    }

    private long indexAt(int member, long element) {
        return member * shareBytes + element * Long.BYTES;
    }

    private long valueAt(int member, long element) {
        return member * shareBytes + share * Long.BYTES + element * width;
    }

    /** Leaves them in the first share. */
    private void pickWinners(MemorySegment shares) {
        for (int member = 1; member < size; member++) {
            for (long i = 0; i < count(rank); i++) {
                int order = compare(shares, valueAt(member, i), valueAt(0, i));
                long index = shares.get(JAVA_LONG_UNALIGNED, indexAt(member, i));
                if (order > 0 || (order == 0 && index < shares.get(JAVA_LONG_UNALIGNED, indexAt(0, i)))) {
                    shares.set(JAVA_LONG_UNALIGNED, indexAt(0, i), index);
                    MemorySegment.copy(shares, valueAt(member, i), shares, valueAt(0, i), width);
                }
            }
        }
    }

    /** Returns a positive number if the first value wins. As in a plain reduction, NaN does, and -0 is less than 0. */
    private int compare(MemorySegment shares, long one, long other) {
        int sign = call.op() == Operator.MAX ? 1 : -1;
        if (!dtype.isFloatingPoint()) {
            long first = Elements.getLong(shares, one, dtype);
            long second = Elements.getLong(shares, other, dtype);
            return sign > 0 ? Long.compare(first, second) : Long.compare(second, first);
        }
        return Double.compare(
                sign * Elements.getDouble(shares, one, dtype), sign * Elements.getDouble(shares, other, dtype));
    }
}
