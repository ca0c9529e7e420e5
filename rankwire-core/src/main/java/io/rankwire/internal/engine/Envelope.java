package io.rankwire.internal.engine;

import io.rankwire.DType;
import io.rankwire.internal.memory.Shapes;
import org.jspecify.annotations.Nullable;

/**
 * What a message says about itself.
 *
 * @param dimensions the shape, or null if it has one dimension
 * @param sequence its number among the messages from this peer
 */
@SuppressWarnings("ArrayRecordComponent")
record Envelope(
        Peer peer, long context, int tag, DType dtype, long @Nullable [] dimensions, long bytes, long sequence) {
    long[] shape() {
        return dimensions != null ? dimensions : new long[] {bytes / dtype.byteSize()};
    }

    String tensor() {
        return Shapes.describe(dtype, shape());
    }

    /** Returns text such as {@code tag 3, float32[2], group [0,1]}. */
    String describe() {
        long group = Context.groupOf(context);
        return "tag " + tag + ", " + tensor() + (group == Context.WORLD ? "" : ", " + peer.engine.groups.label(group));
    }
}
