package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.progress.EventSelector;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;

/** The endpoint over a real socket. */
public final class TcpEndpoint extends StreamEndpoint {
    private final SocketChannel socket;
    private final SelectionKey key;

    /** Takes over a connected socket. */
    public TcpEndpoint(SocketChannel socket, int worldSize, EventSelector selector) throws IOException {
        this.socket = socket;
        this.key = selector.watch(socket, null);
        super(socket, socket, true, TcpFrame.bufferBytes(worldSize));
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        key.interestOps(SelectionKey.OP_READ | (wantsRoom || out.hasBacklog() ? SelectionKey.OP_WRITE : 0));
    }

    @Override
    void hangUp() {
        EventSelector.hangUp(socket);
    }
}
