package io.rankwire.internal.transport.tcp;

import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.tls.CipherWarmUp;
import io.rankwire.internal.tls.TlsChannel;
import io.rankwire.internal.transport.ProtocolViolation;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;

/** The endpoint over a real socket that is encrypted. */
final class TlsEndpoint extends StreamEndpoint {
    private final SocketChannel socket;
    private final TlsChannel tls;
    private final SelectionKey key;

    /** Takes over a connected socket and its session, in which frames may have arrived already. */
    TlsEndpoint(SocketChannel socket, TlsChannel tls, int worldSize, EventSelector selector) throws IOException {
        int bufferBytes = TcpFrame.bufferBytes(worldSize);
        this.socket = socket;
        this.tls = tls;
        this.key = selector.watch(socket, null);
        tls.moveTo(socket, bufferBytes);
        CipherWarmUp.start();
        super(tls, tls, false, bufferBytes);
    }

    /** Leaves no whole record behind, since nothing would wake the selector for it. That is one read of the socket. */
    @Override
    public int poll(Receiver receiver) {
        int moved = super.poll(receiver);
        while (moved != ENDED && tls.hasBufferedInput()) {
            moved = super.poll(receiver) == ENDED ? ENDED : 1;
        }
        if (moved == ENDED && tls.hasRejectedInput()) {
            throw new ProtocolViolation("bytes that were changed on their way over the network");
        }
        return moved;
    }

    @Override
    public boolean flush() {
        try {
            return super.flush() && (out.broken || tls.flush());
        } catch (IOException e) {
            out.broken = true;
            return false;
        }
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        boolean writes = wantsRoom || out.hasBacklog() || tls.hasPendingOutput();
        key.interestOps(SelectionKey.OP_READ | (writes ? SelectionKey.OP_WRITE : 0));
    }

    @Override
    void hangUp() {
        EventSelector.hangUp(socket);
    }
}
