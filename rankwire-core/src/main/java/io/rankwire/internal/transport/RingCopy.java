package io.rankwire.internal.transport;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.os.Host;
import io.rankwire.internal.os.StreamingCopy;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Copies payloads into one ring. The cores of an AMD processor come in groups that share no cache, and bytes take several
 * times as long from one group's cache to another's as they do through main memory. So there, long payloads pass the cache.
 */
final class RingCopy {
    /** By then the ordinary copy may have lost as much time as it takes to link the other. */
    static final int BUSY_BYTES = 16 << 20;

    /** Between cores that do share a cache, the two copies draw level here. */
    static final int MIN_STREAMED_BYTES = 16 << 10;

    private final BooleanSupplier pays;
    private long longBytes;
    private boolean streams;
    private @Nullable MemorySegment stage;

    /** Asks once, when the ring has proved busy, whether it pays to pass the cache. */
    RingCopy(BooleanSupplier pays) {
        this.pays = pays;
    }

    static RingCopy forRing(boolean toSelf) {
        return new RingCopy(() -> !toSelf && Host.hasAmdProcessor());
    }

    void copy(MemorySegment from, long fromOffset, MemorySegment ring, long ringOffset, int length) {
        try {
            if (length >= MIN_STREAMED_BYTES && streams(ring, length)) {
                stream(from, fromOffset, ring, ringOffset, length);
                return;
            }
        } catch (OutOfMemoryError | LinkageError noRoomToSetUp) {
            streams = false;
        }
        Bytes.copy(from, fromOffset, ring, ringOffset, length);
    }

    private boolean streams(MemorySegment ring, int length) {
        if (longBytes < BUSY_BYTES) {
            longBytes += length;
            streams = longBytes >= BUSY_BYTES
                    && ring.isNative()
                    && ring.address() % StreamingCopy.GRAIN_BYTES == 0
                    && pays.getAsBoolean()
                    && StreamingCopy.isAvailable();
        }
        return streams;
    }

    private void stream(MemorySegment from, long fromOffset, MemorySegment ring, long ringOffset, int length) {
        int whole = length & -StreamingCopy.GRAIN_BYTES;
        if (from.isNative()) {
            // It may be closed or unmapped at any time, which only the JVM's own copy survives.
            MemorySegment array = stage(whole);
            Bytes.copy(from, fromOffset, array, 0, whole);
            StreamingCopy.copy(array, 0, ring, ringOffset, whole);
        } else {
            StreamingCopy.copy(from, fromOffset, ring, ringOffset, whole);
        }
        if (whole < length) {
            Bytes.copy(from, fromOffset + whole, ring, ringOffset + whole, length - whole);
        }
    }

    private MemorySegment stage(int bytes) {
        if (stage == null || stage.byteSize() < bytes) {
            stage = MemorySegment.ofArray(new byte[Integer.highestOneBit(2 * bytes - 1)]);
        }
        return stage;
    }
}
