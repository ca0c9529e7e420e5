package io.rankwire.internal.channel;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import org.jspecify.annotations.Nullable;

/** What a message says about itself. A channel uses one object for all its messages, so whoever keeps one takes a copy. */
public final class Envelope {
    private int source;
    private long context;
    private int tag;
    private @Nullable Datatype dtype;
    private long @Nullable [] dimensions;
    private long bytes;
    private long number;

    public Envelope() {}

    /** Describes another message, and returns this. */
    public Envelope set(
            int source,
            long context,
            int tag,
            @Nullable Datatype dtype,
            long @Nullable [] dimensions,
            long bytes,
            long number) {
        this.source = source;
        this.context = context;
        this.tag = tag;
        this.dtype = dtype;
        this.dimensions = dimensions;
        this.bytes = bytes;
        this.number = number;
        return this;
    }

    public Envelope set(Envelope other) {
        return set(other.source, other.context, other.tag, other.dtype, other.dimensions, other.bytes, other.number);
    }

    /** Returns the sender's world rank. */
    public int source() {
        return source;
    }

    public long context() {
        return context;
    }

    public int tag() {
        return tag;
    }

    /** Returns null if only the size is known, and the message then passes for a row of bytes. */
    public @Nullable Datatype dtype() {
        return dtype;
    }

    /** Returns the shape, or null if it has one dimension. */
    public long @Nullable [] dimensions() {
        return dimensions;
    }

    public long bytes() {
        return bytes;
    }

    /** Returns its number among the messages from this peer, from 1, which also names its transfer. */
    public long number() {
        return number;
    }

    public Datatype dtypeOrBytes() {
        return dtype != null ? dtype : Datatype.UINT8;
    }

    public long[] shape() {
        return dimensions != null
                ? dimensions
                : new long[] {bytes / dtypeOrBytes().byteSize()};
    }

    public String tensor() {
        return dtype == null ? Words.count(bytes, "byte") : Shapes.describe(dtype, shape());
    }
}
