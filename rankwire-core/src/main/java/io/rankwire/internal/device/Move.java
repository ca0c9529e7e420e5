package io.rankwire.internal.device;

import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a transfer by a {@link Mover}. The ranks swap their tickets, and then each starts or cancels its part.
 * Used under the engine's lock; no method waits, or throws a {@link DeviceFault}.
 */
public interface Move {
    /** Returns whether a sender's move has its ticket, or else a {@link #failure}. Any other has its ticket at once. */
    default boolean isPrepared() {
        return true;
    }

    /** Returns up to 512 bytes. */
    byte[] ticket();

    /** Returns whether it can run with the other ranks' tickets. All of them come to the same answer. */
    default boolean suits(List<ByteBuffer> tickets) {
        return true;
    }

    /** Takes the tickets of the other ranks. */
    void start(List<ByteBuffer> tickets);

    /** Makes it end soon, whether or not it has started. A sender's or a collective's is always cancelled in the end. */
    void cancel();

    /** Returns whether it has ended and the GPU writes no more for it. It advances only while this is polled. */
    boolean isOver();

    /** Returns whether the owner of a sender's memory may free it: nothing on the GPU reads it any more. */
    default boolean hasLetGo() {
        return isOver();
    }

    /** Returns why a move that is over has failed, or null if it has succeeded. */
    @Nullable
    String failure();
}
