package io.rankwire.internal.transport;

import java.util.SplittableRandom;

/** A {@link TcpLink} with {@link Pipe}s in place of its socket. */
final class PipeLink extends StreamLink {
    private final Runnable hangUp;

    PipeLink(Pipe outbound, Pipe inbound, SplittableRandom random, int bufferBytes, Runnable hangUp) {
        super(outbound, inbound, new PipeShortcuts(outbound, inbound, random), bufferBytes);
        this.hangUp = hangUp;
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {}

    @Override
    void hangUp() {
        hangUp.run();
    }
}
