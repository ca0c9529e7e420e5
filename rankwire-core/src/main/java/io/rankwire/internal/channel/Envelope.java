package io.rankwire.internal.channel;

import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import org.jspecify.annotations.Nullable;

/**
 * What a message says about itself.
 *
 * @param source the sender's world rank
 * @param dtype null if only the size is known, and it then passes for a row of bytes
 * @param dimensions the shape, or null if it has one dimension
 * @param number its number among the messages from this peer, from 1, which also names its transfer
 */
@SuppressWarnings("ArrayRecordComponent")
public record Envelope(
        int source,
        long context,
        int tag,
        @Nullable Datatype dtype,
        long @Nullable [] dimensions,
        long bytes,
        long number) {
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
