package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.util.BitSet;

/** The request of an {@code isend} or {@code irecv} that was over before the call returned, with only what can be asked of it. */
final class Finished extends Operation {
    private final boolean sent;
    private final int other;
    private final int tag;
    private final Datatype dtype;
    private final long[] shape;

    /** Takes the other end's rank in the group. */
    Finished(Communicator group, boolean sent, Region region, int other, int tag) {
        super(group, false);
        this.sent = sent;
        this.other = other;
        this.tag = tag;
        this.dtype = region.dtype();
        this.shape = region.shape();
        start();
    }

    @Override
    void start() {
        end(null);
    }

    @Override
    void withdraw(Failure cause) {
        // It is too late.
    }

    @Override
    boolean addBlockers(BitSet worldRanks) {
        return false;
    }

    @Override
    Result status() {
        return new Result(sent ? group.rank() : other, tag, dtype, shape);
    }

    @Override
    public String describe() {
        return (sent ? "isend(" : "irecv(") + Shapes.describe(dtype, shape) + (sent ? ", dst=" : ", src=") + other
                + ", tag=" + tag + ")" + group.suffix();
    }
}
