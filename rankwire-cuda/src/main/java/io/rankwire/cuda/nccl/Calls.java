package io.rankwire.cuda.nccl;

import static java.lang.foreign.MemorySegment.ofAddress;

import io.rankwire.cuda.binding.Nccl;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Spells transfers and collectives as calls of NCCL. What is only moved goes as bytes, so it may be of any dtype. */
final class Calls {
    private Calls() {}

    static Job.Calls send(long address, long bytes, int peer) {
        return (team, stream) -> Nccl.SEND.call(ofAddress(address), bytes, Nccl.BYTE_TYPE, peer, team, stream);
    }

    static Job.Calls receive(long address, long bytes, int peer) {
        return (team, stream) -> Nccl.RECEIVE.call(ofAddress(address), bytes, Nccl.BYTE_TYPE, peer, team, stream);
    }

    /** Returns null for a reduction whose dtype or operator NCCL lacks. */
    static Job.@Nullable Calls of(Plan plan) {
        MemorySegment in = ofAddress(plan.input().address());
        MemorySegment out = ofAddress(plan.output().address());
        long bytes = plan.count() * plan.dtype().byteSize();
        return switch (plan.pattern()) {
            case BROADCAST ->
                (team, stream) -> Nccl.BROADCAST.call(in, out, bytes, Nccl.BYTE_TYPE, plan.root(), team, stream);
            case ALL_GATHER -> (team, stream) -> Nccl.ALL_GATHER.call(in, out, bytes, Nccl.BYTE_TYPE, team, stream);
            case EXCHANGE -> (team, stream) -> exchange(plan, team, stream);
            case ALL_REDUCE, REDUCE, REDUCE_SCATTER -> reduction(plan, in, out);
        };
    }

    private static void exchange(Plan plan, long team, long stream) {
        for (Plan.Part part : plan.sends()) {
            send(plan.input().address() + part.offset(), part.bytes(), part.rank())
                    .issue(team, stream);
        }
        for (Plan.Part part : plan.receives()) {
            receive(plan.output().address() + part.offset(), part.bytes(), part.rank())
                    .issue(team, stream);
        }
    }

    private static Job.@Nullable Calls reduction(Plan plan, MemorySegment in, MemorySegment out) {
        // A sum of complex numbers is that of their parts.
        boolean inParts = plan.dtype().isComplex() && plan.op() != Operator.PRODUCT;
        long count = inParts ? 2 * plan.count() : plan.count();
        Integer type = Nccl.TYPES.get(inParts ? plan.dtype().real() : plan.dtype());
        Integer op = plan.op() == null ? null : Nccl.OPERATORS.get(plan.op());
        if (type == null || op == null) {
            return null;
        }
        if (plan.pattern() == Plan.Pattern.REDUCE) {
            return (team, stream) -> Nccl.REDUCE.call(in, out, count, type, op, plan.root(), team, stream);
        }
        Nccl function = plan.pattern() == Plan.Pattern.ALL_REDUCE ? Nccl.ALL_REDUCE : Nccl.REDUCE_SCATTER;
        return (team, stream) -> function.call(in, out, count, type, op, team, stream);
    }
}
