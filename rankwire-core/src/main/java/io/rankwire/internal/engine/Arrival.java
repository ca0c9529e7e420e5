package io.rankwire.internal.engine;

import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A message that has come but is not in a tensor yet. Its bytes are here, on their way here, or still at the sender. */
final class Arrival {
    static final long COPY_STEP_BYTES = 256 << 10;

    final Envelope envelope;

    /** The buffered bytes; they are whole once {@link #download} is null. */
    @Nullable
    Block payload;

    @Nullable
    Download download;

    // Its places in Unmatched.
    MatchTable.@Nullable Entry<Arrival> entry;

    @Nullable
    Arrival older;

    @Nullable
    Arrival newer;

    long order;
    long ripeNanos;
    long chargedBytes;
    boolean spilled;

    private long copiedBytes;

    Arrival(Envelope envelope) {
        this.envelope = envelope;
    }

    /** Consumes the message, which is no longer among the unmatched. */
    void deliverTo(Receive receive) {
        boolean fits = receive.match(envelope);
        if (download != null) {
            download.assign(fits ? receive : null);
        } else if (fits) {
            copyTo(receive);
        } else {
            freePayload();
        }
    }

    /** Gives the whole buffered payload to a receive that has matched it. */
    void copyTo(Receive receive) {
        Block bytes = payload;
        if (bytes == null) {
            throw new IllegalStateException("the message has no payload");
        }
        if (receive.adopt(bytes)) {
            payload = null;
        } else if (receive.block.isOnDevice()) {
            payload = null;
            new DeviceReceive(receive).land(bytes);
        } else if (envelope.bytes() <= COPY_STEP_BYTES) {
            receive.land(bytes.memory(), 0);
            freePayload();
        } else {
            receive.engine.schedule(() -> copyStep(bytes.memory(), receive));
        }
    }

    private Task.Step copyStep(MemorySegment bytes, Receive receive) {
        long length = Math.min(COPY_STEP_BYTES, envelope.bytes() - copiedBytes);
        if (receive.write(copiedBytes, bytes, copiedBytes, length)) {
            copiedBytes += length;
            if (copiedBytes < envelope.bytes()) {
                return Task.Step.WORKED;
            }
            receive.succeed();
        }
        freePayload();
        return Task.Step.DONE;
    }

    void freePayload() {
        if (payload != null) {
            payload.free();
            payload = null;
        }
    }
}
