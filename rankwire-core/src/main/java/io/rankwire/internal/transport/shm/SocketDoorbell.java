package io.rankwire.internal.transport.shm;

import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.ring.Doorbell;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** The pair's socket as a doorbell: a byte on it wakes the peer, and the kernel closes it when a process dies. */
final class SocketDoorbell implements Doorbell, Runnable {
    private final SocketChannel socket;
    private final Mappings mappings;
    private final ByteBuffer bytes = ByteBuffer.allocate(64);
    private volatile boolean readable;
    private boolean gone;

    SocketDoorbell(SocketChannel socket, Mappings mappings) {
        this.socket = socket;
        this.mappings = mappings;
    }

    /** Called by the selector's thread, without the engine's lock, when the socket has news. */
    @Override
    public void run() {
        readable = true;
    }

    @Override
    public void ring() {
        try {
            socket.write(bytes.clear().limit(1));
        } catch (IOException e) {
            gone = true;
        }
    }

    @Override
    public boolean hasPeerGone() {
        if (readable) {
            drain();
        }
        return gone;
    }

    private void drain() {
        readable = false;
        try {
            gone |= socket.read(bytes.clear()) < 0;
        } catch (IOException e) {
            gone = true;
        }
    }

    @Override
    public void close() {
        EventSelector.hangUp(socket);
        mappings.close();
    }
}
