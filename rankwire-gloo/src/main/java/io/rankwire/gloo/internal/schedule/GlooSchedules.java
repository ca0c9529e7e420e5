package io.rankwire.gloo.internal.schedule;

import static io.rankwire.gloo.internal.schedule.Schedule.NO_ROOT;

import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.gloo.internal.schedule.Schedule.Call;
import io.rankwire.gloo.internal.wire.Slots;
import io.rankwire.internal.collective.Parts;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Communicator;
import io.rankwire.internal.engine.Operands;
import io.rankwire.internal.memory.Region;
import org.jspecify.annotations.Nullable;

/** One group's collectives as Gloo runs them, and what they share under the engine's lock. */
public final class GlooSchedules implements Schedules {
    private static final long MAX_LEAD_BYTES = 1 << 20;
    private static final long MIN_MESSAGE_COST_BYTES = 256;

    final Communicator group;
    final Arithmetic arithmetic = new Arithmetic();

    private final int rank;
    private final int size;
    private final long[] leadBytes;

    public GlooSchedules(Communicator group) {
        this.group = group;
        this.rank = group.rank();
        this.size = group.size();
        this.leadBytes = new long[size];
    }

    /**
     * Counts a message, and returns whether it should wait for its receive. Small messages to another Java rank do not, so a
     * root that only broadcasts could otherwise fill a slow peer's memory.
     */
    boolean isFarAhead(int dst, long bytes) {
        leadBytes[dst] += Math.max(MIN_MESSAGE_COST_BYTES, bytes);
        if (leadBytes[dst] < MAX_LEAD_BYTES) {
            return false;
        }
        leadBytes[dst] = 0;
        return true;
    }

    @Override
    public Collective barrier(boolean blocking) {
        return new Barrier(this, blocking);
    }

    @Override
    public Collective broadcast(Region tensor, int root, boolean blocking) {
        Call call = Call.of("broadcast", Slots.BROADCAST, tensor, null, root);
        Operands operands = rank == root ? new Operands(tensor, null, false) : new Operands(null, tensor, false);
        return new Broadcast(this, call, tensor.bytes(), operands, blocking);
    }

    @Override
    public Collective allReduce(Region tensor, ReduceOp op, boolean blocking) {
        Call call = Call.of("allReduce", Slots.ALL_REDUCE, tensor, op, NO_ROOT);
        Segments segments = Segments.forAllReduce(tensor.bytes(), tensor.dtype().byteSize(), size);
        return new RingReduction(this, call, Operands.inPlace(tensor), segments, 0, tensor.bytes(), blocking);
    }

    @Override
    public Collective reduce(Region tensor, ReduceOp op, int root, boolean blocking) {
        Call call = Call.of("reduce", Slots.REDUCE, tensor, op, root);
        Segments segments = Segments.forReduce(tensor.bytes(), tensor.dtype().byteSize(), size);
        Operands operands = rank == root ? Operands.inPlace(tensor) : new Operands(tensor, null, false);
        return new RingReduction(this, call, operands, segments, 0, rank == root ? tensor.bytes() : 0, blocking);
    }

    @Override
    public Collective reduceScatter(Region out, Region in, ReduceOp op, boolean blocking) {
        Call call = Call.of("reduceScatter", Slots.ALL_REDUCE, in, op, NO_ROOT);
        Segments segments = Segments.forAllReduce(in.bytes(), in.dtype().byteSize(), size);
        long own = rank * out.bytes();
        return new RingReduction(this, call, Operands.of(in, out, own), segments, own, out.bytes(), blocking);
    }

    @Override
    public Collective allGather(Region out, Region in, long @Nullable [] counts, boolean blocking) {
        Call call = Call.of("allGather", Slots.ALL_GATHER, out, null, NO_ROOT);
        Parts parts = Parts.cut(size, out, counts);
        return new AllGather(this, call, Operands.of(in, out, parts.offsets[rank]), parts, blocking);
    }

    @Override
    public Collective gather(
            @Nullable Region out, Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking) {
        Call call = Call.of("gather", Slots.GATHER, in, null, root);
        Parts receives = Parts.cut(size, out, counts);
        Operands operands = Operands.of(in, out, receives.offsets[rank]);
        return new Exchange(this, call, operands, Parts.only(size, root, in.bytes()), receives, blocking);
    }

    @Override
    public Collective scatter(
            Region out, @Nullable Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking) {
        Call call = Call.of("scatter", Slots.SCATTER, out, null, root);
        Parts sends = Parts.cut(size, in, counts);
        Operands operands = Operands.of(in, out, sends.offsets[rank]);
        return new Exchange(this, call, operands, sends, Parts.only(size, root, out.bytes()), blocking);
    }

    @Override
    public Collective allToAll(
            Region out, Region in, long @Nullable [] outCounts, long @Nullable [] inCounts, boolean blocking) {
        Call call = Call.of("allToAll", Slots.ALL_TO_ALL, in, null, NO_ROOT);
        Parts sends = Parts.cut(size, in, inCounts);
        Parts receives = Parts.cut(size, out, outCounts);
        if (sends.bytes[rank] != receives.bytes[rank]) {
            throw new IllegalArgumentException(group.who() + ": allToAll: sendCounts[" + rank + "] and recvCounts["
                    + rank + "] differ, but both are the part that this rank keeps");
        }
        return new Exchange(this, call, new Operands(in, out, false), sends, receives, blocking);
    }

    @Override
    public Communicator split(int color, int key) {
        throw unknownToPyTorch("split");
    }

    @Override
    public Communicator shrink() {
        throw unknownToPyTorch("shrink");
    }

    private RankwireException unknownToPyTorch(String call) {
        return new RankwireException(group.who() + ": " + call + " cannot be used, because the backend gloo speaks"
                + " PyTorch's protocol, which has no such collective; call newGroup on every rank");
    }
}
