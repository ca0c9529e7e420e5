package io.rankwire.internal.transport.tcp;

/** A {@link TcpEndpoint} with {@link Pipe}s in place of its socket. */
public final class PipeEndpoint extends StreamEndpoint {
    private final Runnable hangUp;

    public PipeEndpoint(Pipe outbound, Pipe inbound, int bufferBytes, Runnable hangUp) {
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
