package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.DirectCollective;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import java.lang.foreign.MemorySegment;

/** The fast path of an {@code allReduce} whose tensor rides on the opening. */
final class SmallAllReduce extends DirectCollective {
    private final Algorithms shared;
    private final Region tensor;
    private final Operator op;

    SmallAllReduce(Algorithms shared, Call call, Region tensor, Operator op) {
        super(
                shared.group,
                DirectOpening.noteCode(call, DirectOpening.ATTACHMENT),
                call.digest(shared.group.callersRole()));
        this.shared = shared;
        this.tensor = tensor;
        this.op = op;
    }

    @Override
    public void run() {
        runOn(tensor);
    }

    @Override
    protected void finish(MemorySegment[] payloads, MemorySegment own) {
        int size = shared.group.size();
        shared.reducer.combine(op, dtype(), payloads, size, 0, dtype(), own, Reduction.divisor(op, size));
    }

    @Override
    protected Datatype dtype() {
        return tensor.dtype();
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
