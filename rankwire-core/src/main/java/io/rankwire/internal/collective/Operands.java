package io.rankwire.internal.collective;

import io.rankwire.internal.memory.storage.Region;
import org.jspecify.annotations.Nullable;

/**
 * The tensors of a collective on one rank.
 *
 * @param isInPlace whether one lies within the other in a way that the algorithm allows for. With any other overlap, the
 *     collective reads a copy of the input.
 */
public record Operands(@Nullable Region input, @Nullable Region output, boolean isInPlace) {
    public static final Operands NONE = new Operands(null, null, false);

    public static Operands inPlace(Region tensor) {
        return new Operands(tensor, tensor, true);
    }

    /** Returns operands that are in place if they are contiguous, and the smaller starts the given number of bytes into the larger. */
    public static Operands of(@Nullable Region input, @Nullable Region output, long ownPartOffset) {
        if (input == null
                || output == null
                || !input.storage().equals(output.storage())
                || input.layout() != null
                || output.layout() != null) {
            return new Operands(input, output, false);
        }
        long distance =
                input.bytes() <= output.bytes() ? input.offset() - output.offset() : output.offset() - input.offset();
        return new Operands(input, output, distance == ownPartOffset);
    }

    /** Returns the bytes to claim for writing. */
    @Nullable
    Region written() {
        return isInPlace && input != null && output != null && input.bytes() > output.bytes() ? input : output;
    }

    /** After a failure in place, lifts the error from the bytes that were claimed for writing but only read. */
    void keepInputReadable() {
        if (!isInPlace || input == null || output == null) {
            return;
        }
        if (input.bytes() < output.bytes()) {
            input.storage().overwritten(input.offset(), input.end());
        } else {
            input.storage().overwritten(input.offset(), output.offset());
            input.storage().overwritten(output.end(), input.end());
        }
    }

    /** Returns the tensor that describes the collective. */
    @Nullable
    Region shown() {
        return output != null ? output : input;
    }
}
