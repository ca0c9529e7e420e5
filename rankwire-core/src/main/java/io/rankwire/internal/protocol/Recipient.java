package io.rankwire.internal.protocol;

import io.rankwire.internal.memory.allocation.Block;

/** Who waits for a payload. Exactly one of these methods is called, under the engine's lock. */
public interface Recipient {
    /** The payload is in the buffer that it was fetched to. */
    void onReceived();

    /** Takes over a block that holds the whole payload, which began to move before this recipient had a buffer for it. */
    void onBuffered(Block payload);

    /** The flag says whether the buffer may hold a part of the payload. */
    void onFailed(TransferError error, boolean wrote);
}
