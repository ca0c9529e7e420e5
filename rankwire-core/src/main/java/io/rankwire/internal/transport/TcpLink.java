package io.rankwire.internal.transport;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A link over a non-blocking socket, which the thread that waits polls itself. */
public final class TcpLink implements Link {
    private final SocketChannel socket;
    private final SelectionKey key;
    private final TcpOutput out;
    private final TcpInput in;
    private final int payloadLimit;

    /** Takes over a connected socket. */
    public TcpLink(SocketChannel socket, int worldSize, Watcher watcher) throws IOException {
        int bufferBytes = TcpFrame.bufferBytes(worldSize);
        this.socket = socket;
        this.key = watcher.watch(socket, null);
        this.out = new TcpOutput(socket, bufferBytes);
        this.in = new TcpInput(socket, bufferBytes);
        this.payloadLimit = bufferBytes / 2;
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
    public @Nullable MemorySegment peerHeap() {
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
    public void nudge() {
        // The peer polls nothing but the socket.
    }

    @Override
    public int poll(Receiver receiver) {
        return in.poll(receiver);
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        key.interestOps(SelectionKey.OP_READ | (wantsRoom || out.hasBacklog() ? SelectionKey.OP_WRITE : 0));
    }

    @Override
    public void disarmWakeUp() {
        // The socket's readiness matters only while the watcher selects.
    }

    @Override
    public void close() {
        Watcher.hangUp(socket);
        out.close();
        in.close();
    }
}
