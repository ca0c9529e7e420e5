package io.rankwire.internal.transport;

import io.rankwire.internal.progress.EventSelector;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * This rank's end of an ordered, reliable connection to one peer. It carries frames, which are three words and a bounded payload,
 * and between them the bulk bytes of numbered transfers.
 *
 * <p>Only the holder of the engine's lock calls the methods. So none blocks, and none copies more than about a mebibyte.
 * A method that reads the caller's memory lets an exception from that memory through, and the endpoint works on.
 */
public interface Endpoint {
    /** What {@link #poll} returns once the peer has gone and all that it sent has been handed over. */
    int ENDED = -1;

    /** Takes what arrives. A buffer is valid only during the call, which may send but must not poll or close. */
    interface Receiver {
        void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length);

        /** Takes the next bytes of a transfer. */
        void onBulk(long transfer, MemorySegment buffer, long offset, int length);

        /** Returns native memory into which the endpoint may put a transfer's next bytes itself, if there is such. */
        @Nullable
        ByteBuffer bulkTarget(long transfer, int length);

        /** Reports bytes that were put at the start of the last {@link #bulkTarget}. */
        void onBulkPlaced(long transfer, int length);
    }

    /** Bytes that do not lie in one piece, and so are written by their owner. */
    interface Packer {
        void packInto(MemorySegment target, long offset, int length);
    }

    /** Returns the transport's name for reports. */
    String transport();

    /** Returns the largest payload of a frame. It is at least 512 bytes, which hold the longest shape. */
    int payloadLimit();

    /** Returns the peer's shared heap, if it is mapped here and ours is mapped there. */
    @Nullable
    MemorySegment peerHeap();

    /** Returns whether frames wait in this process for {@link #flush}, and may be lost if the endpoint is closed early. */
    boolean isBuffered();

    /** Takes a whole frame, or returns false if there is no room. */
    boolean send(long head, long context, long value, MemorySegment payload, long offset, int length);

    /** Takes some of a transfer's remaining bytes, and returns how many. */
    long sendBulk(long transfer, MemorySegment source, long offset, long remaining);

    /** Returns the most bytes that {@link #packBulk} takes, or 0 if so small a piece would not be worth a write. */
    default int packLimit() {
        return 0;
    }

    /** Like {@link #send} with a value of 0, but has the payload written straight into its buffer. */
    boolean pack(long head, long context, Packer payload, int length);

    /** Has a transfer's next bytes written straight into its buffer, or returns false if there is no room. */
    default boolean packBulk(long transfer, Packer source, int length) {
        return false;
    }

    /** Returns whether the endpoint takes nothing now but further bytes of the last transfer, or {@link #abandonBulk}. */
    boolean isMidBulk();

    /** Fills up with zeros the bulk bytes that the endpoint has promised to the peer. */
    void abandonBulk();

    /** Pushes out what was sent and wakes the peer if it sleeps. Returns false if some is left. */
    boolean flush();

    /** Wakes the peer if it sleeps, because something that it polls in shared memory has changed. */
    void nudge();

    /**
     * Hands over a bounded amount of what has arrived.
     *
     * @return a positive number if anything moved, 0 if nothing did, or {@link #ENDED}
     * @throws ProtocolViolation if the peer sent something malformed
     */
    int poll(Receiver receiver);

    /** Returns true only if a {@link #poll} would find nothing. An endpoint that cannot tell at a glance says false. */
    default boolean isQuiet() {
        return false;
    }

    /** Arranges for the {@link EventSelector} to wake at the next arrival, or when there is room. Poll once more after this. */
    void armWakeUp(boolean wantsRoom);

    void disarmWakeUp();

    void close();
}
