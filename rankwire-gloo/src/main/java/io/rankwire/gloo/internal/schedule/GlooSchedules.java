package io.rankwire.gloo.internal.schedule;

import io.rankwire.gloo.internal.wire.Audit;
import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.type.Operator;
import java.util.BitSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One group's collectives as Gloo runs them, and what they share under the engine's lock. */
public final class GlooSchedules implements Schedules {
    final Communicator group;
    final Arithmetic arithmetic;
    final int[] javaMembers;

    /** Null in a group of only Java ranks. */
    final @Nullable Audit audit;

    private final int rank;
    private final int size;

    public GlooSchedules(Communicator group, BitSet pyTorchMembers, @Nullable Audit audit) {
        this.group = group;
        this.arithmetic = new Arithmetic(Collectives.of(group).reducer);
        this.audit = audit;
        this.rank = group.rank();
        this.size = group.size();
        this.javaMembers = IntStream.range(0, size)
                .filter(member -> !pyTorchMembers.get(member))
                .toArray();
    }

    @Override
    public Collective barrier(boolean blocking) {
        return new Barrier(this, blocking);
    }

    @Override
    public Collective broadcast(Region tensor, int root, boolean blocking) {
        Call call = Call.broadcast(tensor, root);
        Operands operands = rank == root ? new Operands(tensor, null, false) : new Operands(null, tensor, false);
        return new Broadcast(this, call, tensor.bytes(), operands, blocking);
    }

    @Override
    public Collective allReduce(Region tensor, Operator op, boolean blocking) {
        Call call = Call.allReduce(tensor, op);
        Segments segments = Segments.forAllReduce(
                tensor.bytes(), Arithmetic.unit(tensor.dtype(), op).byteSize(), size);
        return new RingReduction(this, call, Operands.inPlace(tensor), segments, 0, tensor.bytes(), blocking);
    }

    @Override
    public Collective reduce(Region tensor, Operator op, int root, boolean blocking) {
        Call call = Call.reduce(tensor, op, root);
        Segments segments = Segments.forReduce(
                tensor.bytes(), Arithmetic.unit(tensor.dtype(), op).byteSize(), size);
        Operands operands = rank == root ? Operands.inPlace(tensor) : new Operands(tensor, null, false);
        return new RingReduction(this, call, operands, segments, 0, rank == root ? tensor.bytes() : 0, blocking);
    }

    @Override
    public Collective reduceScatter(Region out, Region in, long @Nullable [] counts, Operator op, boolean blocking) {
        Parts parts = Parts.cut(size, in, counts);
        Call call = Call.reduceScatter(out, in, op, countsIf(counts != null, parts, Parts.same(size, out.bytes())));
        Segments segments = Segments.forAllReduce(
                in.bytes(), Arithmetic.unit(in.dtype(), op).byteSize(), size);
        long own = parts.offsets[rank];
        return new RingReduction(this, call, Operands.of(in, out, own), segments, own, out.bytes(), blocking);
    }

    @Override
    public Collective allGather(Region out, Region in, long @Nullable [] counts, boolean blocking) {
        Parts parts = Parts.cut(size, out, counts);
        Call call = Call.allGather(out, in, countsIf(counts != null, Parts.same(size, in.bytes()), parts));
        return new AllGather(this, call, Operands.of(in, out, parts.offsets[rank]), parts, blocking);
    }

    @Override
    public Collective gather(
            @Nullable Region out, Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking) {
        Parts sends = Parts.only(size, root, in.bytes());
        Parts receives = Parts.cut(size, out, counts);
        Call call = Call.gather(out, in, root, countsIf(uneven, sends, receives));
        Operands operands = Operands.of(in, out, receives.offsets[rank]);
        return new Exchange(this, call, operands, sends, receives, blocking);
    }

    @Override
    public Collective scatter(
            Region out, @Nullable Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking) {
        Parts sends = Parts.cut(size, in, counts);
        Parts receives = Parts.only(size, root, out.bytes());
        Call call = Call.scatter(out, in, root, countsIf(uneven, sends, receives));
        Operands operands = Operands.of(in, out, sends.offsets[rank]);
        return new Exchange(this, call, operands, sends, receives, blocking);
    }

    @Override
    public Collective allToAll(
            Region out, Region in, long @Nullable [] outCounts, long @Nullable [] inCounts, boolean blocking) {
        Parts sends = Parts.cut(size, in, inCounts);
        Parts receives = Parts.cut(size, out, outCounts);
        // Where there is an agreement it finds this, and tells the other ranks too.
        if (javaMembers.length == 1 && sends.bytes[rank] != receives.bytes[rank]) {
            throw new IllegalArgumentException(group.who() + ": allToAll: sendCounts[" + rank + "] and recvCounts["
                    + rank + "] differ, but both are the part that this rank keeps");
        }
        Call call = Call.allToAll(out, in, size, countsIf(inCounts != null, sends, receives));
        return new Exchange(this, call, new Operands(in, out, false), sends, receives, blocking);
    }

    @Override
    public boolean hasForeignMembers() {
        return audit != null;
    }

    private Call.@Nullable Counts countsIf(boolean uneven, Parts sends, Parts receives) {
        return uneven ? new Call.Counts(rank, sends, receives) : null;
    }

    @Override
    public Communicator split(int color, int key, long timeoutNanos) {
        throw unknownToPyTorch("split");
    }

    @Override
    public Communicator shrink(long timeoutNanos) {
        throw unknownToPyTorch("shrink");
    }

    private Failure unknownToPyTorch(String call) {
        return new Failure(group.who() + ": " + call + " cannot be used, because the backend gloo speaks"
                + " PyTorch's protocol, which has no such collective; call newGroup on every rank");
    }
}
