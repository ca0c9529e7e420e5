package io.rankwire;

import io.rankwire.internal.p2p.Result;
import io.rankwire.internal.type.Shapes;

/** The {@link Status} of an operation that has succeeded. */
class MessageStatus implements Status {
    private final Result result;

    MessageStatus(Result result) {
        this.result = result;
    }

    @SuppressWarnings("ReferenceEquality")
    final boolean describes(Result other) {
        return result == other;
    }

    @Override
    public final int source() {
        return result.source();
    }

    @Override
    public final int tag() {
        return result.tag();
    }

    @Override
    public final DType dtype() {
        return DType.of(result.dtype());
    }

    @Override
    public final long[] shape() {
        return result.shape().clone();
    }

    @Override
    public String toString() {
        return "Status(source=" + source() + ", tag=" + tag() + ", " + Shapes.describe(result.dtype(), result.shape())
                + ")";
    }
}
