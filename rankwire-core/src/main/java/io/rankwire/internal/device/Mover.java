package io.rankwire.internal.device;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Moves one rank's bytes from GPU to GPU without the host, once the engines have matched and checked the transfer. A null
 * in place of a {@link Move} has the bytes staged instead. Ranks are the world's. The caller holds the engine's lock, so
 * no method waits.
 */
public interface Mover {
    /** The mover's rank. Any thread may call it, and no method waits. */
    interface Host {
        int rank();

        int size();

        /** Returns the longest that any wait may take. */
        long timeoutNanos();

        /** Returns whether this rank and a peer have mapped each other's memory. */
        boolean sharesMemory(int peer);

        /** Sends up to 512 bytes to a peer's {@link Mover#onMemo}, in order. */
        void tell(int peer, byte[] memo);

        void warn(String message);
    }

    /** Answers the ticket of the peer's {@link #receive}, whose mover may be of another kind. */
    @Nullable
    Move send(int peer, Place source, long bytes, ByteBuffer proposal);

    @Nullable
    Move receive(int peer, Place target, long bytes);

    @Nullable
    Move collective(Plan plan);

    void onMemo(int peer, ByteBuffer memo);

    /** Reports that the link to a peer is closed. */
    void onGone(int peer);

    /** Starts to give up its threads and handles, after every link is closed. Returns whether it has finished. */
    boolean close();
}
