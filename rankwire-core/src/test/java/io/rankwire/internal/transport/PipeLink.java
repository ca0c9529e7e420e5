package io.rankwire.internal.transport;

import java.lang.foreign.MemorySegment;

/** A {@link TcpLink} with {@link Pipe}s in place of its socket. */
final class PipeLink implements Link {
    private final TcpOutput out;
    private final TcpInput in;
    private final int payloadLimit;
    private final Runnable hangUp;

    PipeLink(Pipe outbound, Pipe inbound, int bufferBytes, Runnable hangUp) {
        this.out = new TcpOutput(outbound, bufferBytes);
        this.in = new TcpInput(inbound, bufferBytes);
        this.payloadLimit = bufferBytes / 2;
        this.hangUp = hangUp;
    }

    @Override
    public String transport() {
        return "tcp";
    }

    @Override
    public int payloadLimit() {
        return payloadLimit;
    }

    @Override
    public MemorySegment peerHeap() {
        return null;
    }

    @Override
    public boolean isBuffered() {
        return true;
    }

    @Override
    public boolean send(long head, long context, long value, MemorySegment payload, long offset, int length) {
        return out.send(0, head, context, value, payload, offset, length);
    }

    @Override
    public long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        return out.sendBulk(transfer, source, offset, remaining);
    }

    @Override
    public boolean isMidBulk() {
        return out.isMidBulk();
    }

    @Override
    public void abandonBulk() {
        out.abandonBulk();
    }

    @Override
    public boolean flush() {
        return out.flush();
    }

    @Override
    public void nudge() {}

    @Override
    public int poll(Receiver receiver) {
        return in.poll(receiver);
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {}

    @Override
    public void disarmWakeUp() {}

    @Override
    public void close() {
        hangUp.run();
        out.close();
        in.close();
    }
}
