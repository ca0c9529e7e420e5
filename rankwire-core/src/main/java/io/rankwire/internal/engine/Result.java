package io.rankwire.internal.engine;

import io.rankwire.DType;
import io.rankwire.Status;
import io.rankwire.internal.memory.Shapes;

/** The status of an operation that has succeeded. */
final class Result implements Status {
    private final int source;
    private final int tag;
    private final DType dtype;
    private final long[] shape;

    Result(int source, int tag, DType dtype, long[] shape) {
        this.source = source;
        this.tag = tag;
        this.dtype = dtype;
        this.shape = shape;
    }

    @Override
    public int source() {
        return source;
    }

    @Override
    public int tag() {
        return tag;
    }

    @Override
    public DType dtype() {
        return dtype;
    }

    @Override
    public long[] shape() {
        return shape.clone();
    }

    @Override
    public String toString() {
        return "Status(source=" + source + ", tag=" + tag + ", " + Shapes.describe(dtype, shape) + ")";
    }
}
