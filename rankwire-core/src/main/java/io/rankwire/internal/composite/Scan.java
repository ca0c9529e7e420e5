package io.rankwire.internal.composite;

import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.kernel.Reducer;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Elements;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/**
 * {@code scan} and {@code exclusiveScan}. An {@code allToAll} gives each rank one share of all the tensors, it computes that share of
 * all the prefixes, and a second {@code allToAll} takes them home. A rank sends the tensor twice, whatever the group's size.
 */
public final class Scan extends Composite {
    /** The group's reducer belongs to the engine's lock, so it combines no more than this at a time. */
    private static final long PIECE_ELEMENTS = 16 << 10;

    private final Operator op;
    private final Datatype dtype;
    private final boolean exclusive;

    private Scan(Environment environment, Region tensor, Operator op, boolean exclusive, boolean blocking) {
        super(environment, Call.of(exclusive ? Kind.EXCLUSIVE_SCAN : Kind.SCAN, tensor, op, Call.NO_ROOT), blocking);
        this.op = op;
        this.dtype = tensor.dtype();
        this.exclusive = exclusive;
    }

    public static Scan run(Environment environment, Region tensor, Operator op, boolean exclusive, boolean blocking) {
        Scan scan = new Scan(environment, tensor, op, exclusive, blocking);
        scan.run(() -> scan.begin(tensor));
        return scan;
    }

    private Stage begin(Region tensor) {
        claimOutput(tensor);
        long share = Math.ceilDiv(tensor.count(), size);
        Region out = scratch(dtype, size * share);
        Region in = scratch(dtype, size * share);
        copy(tensor, 0, out, 0, tensor.bytes());
        out.memory().asSlice(tensor.bytes()).fill((byte) 0);
        return new Stage(schedules.allToAll(in, out, null, null, isBlocking()), () -> {
            computePrefixes(in.memory(), out.memory(), share);
            return last(
                    schedules.allToAll(in, out, null, null, isBlocking()),
                    () -> store(in, 0, tensor, 0, tensor.bytes()));
        });
    }

    private void computePrefixes(MemorySegment values, MemorySegment prefixes, long share) {
        Datatype working = Reducer.workingType(dtype);
        MemorySegment totals = scratch(working, Math.min(share, PIECE_ELEMENTS)).memory();
        MemorySegment widened =
                scratch(working, Math.min(share, PIECE_ELEMENTS)).memory();
        if (exclusive) {
            Elements.fill(prefixes, 0, share, dtype, op.identity(dtype));
        }
        for (long from = 0; from < share; from += PIECE_ELEMENTS) {
            long count = Math.min(PIECE_ELEMENTS, share - from);
            MemorySegment total = totals.asSlice(0, count * working.byteSize());
            MemorySegment next = widened.asSlice(0, total.byteSize());
            for (int member = 0, target = exclusive ? 1 : 0; target < size; member++, target++) {
                MemorySegment own =
                        values.asSlice((member * share + from) * dtype.byteSize(), count * dtype.byteSize());
                combine(dtype, working, member == 0 ? total : next, 1, own);
                if (member > 0) {
                    combine(working, working, total, 1, total, next);
                }
                MemorySegment prefix = prefixes.asSlice((target * share + from) * dtype.byteSize(), own.byteSize());
                combine(working, dtype, prefix, op.divisor(member + 1), total);
            }
        }
    }

    private void combine(Datatype from, Datatype to, MemorySegment output, int divisor, MemorySegment... inputs) {
        progress.run(() -> Collectives.of(group).reducer.combine(op, from, inputs, to, output, divisor));
    }
}
