package io.rankwire.internal.engine;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import org.jspecify.annotations.Nullable;

/**
 * What a message says about itself.
 *
 * @param dimensions the shape, or null if it has one dimension
 * @param sequence its number among the messages from this peer
 */
@SuppressWarnings("ArrayRecordComponent")
record Envelope(
        Peer peer, long context, int tag, Datatype dtype, long @Nullable [] dimensions, long bytes, long sequence) {
    long[] shape() {
        return dimensions != null ? dimensions : new long[] {bytes / dtype.byteSize()};
    }

    String tensor() {
        return isUntyped() ? Words.count(bytes, "byte") : Shapes.describe(dtype, shape());
    }

    /** Returns whether only its size is known. It then passes for a row of bytes. */
    boolean isUntyped() {
        return peer.foreign != null;
    }

    /** Returns text such as {@code tag 3, float32[2], group [0,1]}. */
    String describe() {
        long group = Context.groupOf(context);
        return "tag " + tag + ", " + tensor() + (group == Context.WORLD ? "" : ", " + peer.engine.groups.label(group));
    }
}
