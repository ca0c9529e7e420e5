package io.rankwire.internal.transport.shm;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.os.SharedFile;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.tls.TlsChannel;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.Transport;
import io.rankwire.internal.transport.ring.Ring;
import io.rankwire.internal.transport.ring.RingEndpoint;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.SocketChannel;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a rank maps for one peer: a ring of its own to read, the peer's ring to write, and the peer's heap of tensors. */
final class Mappings implements Transport.Candidate {
    private final Ring ring;
    private final SharedFile.Address ownHeap;
    private final SharedFile inbound;
    private @Nullable SharedFile outbound;
    private @Nullable SharedFile peerHeap;

    Mappings(Ring ring, SharedFile.Address ownHeap) throws IOException {
        this.ring = ring;
        this.ownHeap = ownHeap;
        this.inbound = SharedFile.create("rings", ring.byteSize());
        try {
            inbound.commit(0, ring.byteSize());
        } catch (IOException e) {
            inbound.close();
            throw e;
        }
    }

    @Override
    public byte[] address() {
        return put(put(new Encoder(), inbound.address()), ownHeap).toBytes();
    }

    private static Encoder put(Encoder out, SharedFile.Address address) {
        return out.putLong(address.pid())
                .putInt(address.descriptor())
                .putText(address.name())
                .putLong(address.bytes());
    }

    private static SharedFile.Address get(Decoder in) {
        return new SharedFile.Address(in.getLong(), in.getInt(), in.getText(), in.getLong());
    }

    @Override
    public void attach(byte[] peerAddress) throws IOException {
        Decoder in = new Decoder(peerAddress);
        SharedFile.Address peerRing = get(in);
        if (peerRing.bytes() != ring.byteSize()) {
            throw new IOException("the peer's ring has " + peerRing.bytes() + " bytes instead of " + ring.byteSize());
        }
        outbound = SharedFile.open(peerRing);
        peerHeap = SharedFile.open(get(in));
    }

    /** The socket carries nothing but wake-ups from now on, so its encryption is not needed. */
    @Override
    public Endpoint open(SocketChannel socket, @Nullable TlsChannel tls, EventSelector selector) throws IOException {
        MemorySegment toPeer = Objects.requireNonNull(outbound).memory();
        MemorySegment heap = Objects.requireNonNull(peerHeap).memory();
        SocketDoorbell doorbell = new SocketDoorbell(socket, this);
        selector.watch(socket, doorbell);
        return new RingEndpoint("shm", ring, toPeer, inbound.memory(), doorbell, heap);
    }

    @Override
    public void close() {
        inbound.close();
        if (outbound != null) {
            outbound.close();
        }
        if (peerHeap != null) {
            peerHeap.close();
        }
    }
}
