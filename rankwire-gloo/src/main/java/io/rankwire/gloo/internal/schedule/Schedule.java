package io.rankwire.gloo.internal.schedule;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import io.rankwire.gloo.internal.wire.Slots;
import io.rankwire.internal.engine.Buffer;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Operands;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.memory.Shapes;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A collective whose messages are, in size and order, those that a PyTorch rank in its place would exchange. */
public abstract class Schedule extends Collective {
    static final int NO_ROOT = -1;

    /**
     * The call as a report shows it.
     *
     * @param slotKind one of the kinds in {@link Slots}
     */
    record Call(
            String method,
            int slotKind,
            @Nullable DType dtype,
            long count,
            @Nullable ReduceOp op,
            int root) {
        static Call of(String method, int slotKind, Region tensor, @Nullable ReduceOp op, int root) {
            return new Call(method, slotKind, tensor.dtype(), tensor.count(), op, root);
        }
    }

    final Call call;
    private final GlooSchedules shared;

    Schedule(GlooSchedules shared, Call call, Operands operands, boolean blocking) {
        super(shared.group, operands, blocking);
        this.shared = shared;
        this.call = call;
    }

    /** Returns the number that PyTorch gives it within the group, which counts from 0. */
    public final long sequence() {
        return number() - 1;
    }

    /** Returns the rank that is some steps along the ring, which may be negative. */
    final int neighbour(long steps) {
        return Math.floorMod(rank() + steps, size());
    }

    final void send(int dst, Buffer buffer, long offset, long bytes) {
        if (mayOutliveMembers() && shared.isFarAhead(dst, bytes)) {
            rounds.sendInStep(dst, buffer, offset, bytes);
        } else {
            rounds.send(dst, buffer, offset, bytes);
        }
    }

    /** Without a root, every rank's result needs every rank's part, unless there is nothing to send. */
    @Override
    protected final boolean mayOutliveMembers() {
        return call.root != NO_ROOT || (call.count == 0 && call.slotKind != Slots.BARRIER);
    }

    @Override
    protected final String remedy() {
        return "The group's later collectives fail too; make another with newGroup";
    }

    @Override
    protected final int tag() {
        return Slots.tag(call.slotKind, sequence());
    }

    @Override
    protected final String kind() {
        return call.method;
    }

    @Override
    protected final String arguments() {
        StringJoiner text = new StringJoiner(", ");
        if (call.dtype != null) {
            text.add(Shapes.describe(call.dtype, new long[] {call.count}));
        }
        if (call.op != null) {
            text.add(call.op.toString());
        }
        if (call.root != NO_ROOT) {
            text.add("root=" + call.root);
        }
        return text.toString();
    }
}
