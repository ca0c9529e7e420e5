package io.rankwire.internal.channel;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Takes a peer's verbs about offered payloads, on the terms of {@link MessageListener}. */
public interface TransferListener {
    // About this rank's offers.

    void onAccept(long transfer, int protocol, long key);

    void onAnswer(long transfer, boolean received);

    /** A foreign peer's receive has another size, so nothing is sent and no answer follows. */
    void onMisfit(long transfer, long peersBytes);

    // About the peer's offers.

    /** A foreign peer sends a payload that has not been accepted. */
    void onUnasked(long transfer);

    /** Takes the next bytes of a stream. */
    void onStream(long transfer, MemorySegment buffer, long offset, int length);

    /** Returns native memory into which the channel may put a stream's next bytes itself, if there is such. */
    @Nullable
    ByteBuffer streamTarget(long transfer, int length);

    /** Reports bytes that were put at the start of the last {@link #streamTarget}. */
    void onStreamPlaced(long transfer, int length);

    void onStreamEnd(long transfer);

    void onWithdrawn(long transfer);

    // About either.

    void onStep(long transfer, boolean toSender, int step, ByteBuffer ticket);

    /** The connection that carried a transfer of this rank's or of the peer's has ended, although the channel lives on. */
    void onBroken(long transfer, boolean ours);

    void onMemo(ByteBuffer memo);
}
