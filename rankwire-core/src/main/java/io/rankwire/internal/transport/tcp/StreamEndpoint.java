package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ReadableByteChannel;
import org.jspecify.annotations.Nullable;

/** An endpoint of {@link TcpFrame}s over non-blocking channels, which the thread that waits polls itself. */
abstract class StreamEndpoint implements Endpoint {
    final TcpOutput out;
    private final TcpInput in;
    private final int payloadLimit;

    StreamEndpoint(GatheringByteChannel outbound, ReadableByteChannel inbound, boolean inPlace, int bufferBytes) {
        this.out = new TcpOutput(outbound, inPlace, bufferBytes);
        this.in = new TcpInput(inbound, inPlace, bufferBytes);
        this.payloadLimit = TcpFrame.payloadLimit(bufferBytes);
    }

    abstract void hangUp();

    @Override
    public final String transport() {
        return "tcp";
    }

    @Override
    public final int payloadLimit() {
        return payloadLimit;
    }

    @Override
    public final @Nullable MemorySegment peerHeap() {
        return null;
    }

    @Override
    public final boolean isBuffered() {
        return true;
    }

    @Override
    public final boolean send(long head, long context, long value, MemorySegment payload, long offset, int length) {
        return out.send(0, head, context, value, payload, offset, length);
    }

    @Override
    public final boolean pack(long head, long context, Packer payload, int length) {
        return out.pack(head, context, payload, length);
    }

    @Override
    public final long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        return out.sendBulk(transfer, source, offset, remaining);
    }

    @Override
    public final boolean isMidBulk() {
        return out.isMidBulk();
    }

    @Override
    public final void abandonBulk() {
        out.abandonBulk();
    }

    @Override
    public boolean flush() {
        return out.flush();
    }

    @Override
    public final void nudge() {
        // The peer polls nothing but the socket.
    }

    @Override
    public int poll(Receiver receiver) {
        return in.poll(receiver);
    }

    @Override
    public final void disarmWakeUp() {
        // The socket's readiness matters only while the selector selects.
    }

    @Override
    public final void close() {
        hangUp();
        out.close();
        in.close();
    }
}
