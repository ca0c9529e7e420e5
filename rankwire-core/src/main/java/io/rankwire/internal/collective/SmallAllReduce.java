package io.rankwire.internal.collective;

import io.rankwire.ReduceOp;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.DirectCollective;
import io.rankwire.internal.memory.Region;
import java.lang.foreign.MemorySegment;

/** The fast path of an {@code allReduce} whose tensor rides on the opening. */
final class SmallAllReduce extends DirectCollective {
    private final Algorithms shared;
    private final Region tensor;
    private final ReduceOp op;

    SmallAllReduce(Algorithms shared, Call call, Region tensor, ReduceOp op) {
        super(shared.group, tensor, DirectOpening.noteCode(call, DirectOpening.ATTACHMENT), call.count());
        this.shared = shared;
        this.tensor = tensor;
        this.op = op;
    }

    @Override
    protected void finish(MemorySegment[] payloads, MemorySegment memory, long offset) {
        int size = shared.group.size();
        MemorySegment output = memory.asSlice(offset, tensor.bytes());
        shared.reducer.combine(
                op, tensor.dtype(), payloads, size, 0, tensor.dtype(), output, op == ReduceOp.AVG ? size : 1);
    }

    @Override
    protected Collective ordinary() {
        return shared.allReduce(tensor, op, true);
    }

    @Override
    protected String kind() {
        return Kind.ALL_REDUCE.method;
    }
}
