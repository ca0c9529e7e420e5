package io.rankwire.internal.transport;

/** A {@link TcpLink} with {@link Pipe}s in place of its socket. */
final class PipeLink extends StreamLink {
    private final Runnable hangUp;

    PipeLink(Pipe outbound, Pipe inbound, int bufferBytes, Runnable hangUp) {
        super(outbound, inbound, true, bufferBytes);
        this.hangUp = hangUp;
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {}

    @Override
    void hangUp() {
        hangUp.run();
    }
}
