package io.rankwire.internal.transport.ring;

import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** An endpoint over two {@link Ring}s, between processes on one host or between ranks of one process. */
public final class RingEndpoint implements Endpoint {
    private final String transport;
    private final Ring ring;
    private final RingWriter out;
    private final RingReader in;
    private final Doorbell doorbell;
    private final @Nullable MemorySegment peerHeap;
    private boolean written;

    public RingEndpoint(
            String transport,
            Ring ring,
            MemorySegment outbound,
            MemorySegment inbound,
            Doorbell doorbell,
            @Nullable MemorySegment peerHeap) {
        this.transport = transport;
        this.ring = ring;
        this.out = new RingWriter(ring, outbound);
        this.in = new RingReader(ring, inbound);
        this.doorbell = doorbell;
        this.peerHeap = peerHeap;
    }

    @Override
    public String transport() {
        return transport;
    }

    @Override
    public int payloadLimit() {
        return ring.payloadLimit();
    }

    @Override
    public @Nullable MemorySegment peerHeap() {
        return peerHeap;
    }

    @Override
    public boolean isBuffered() {
        return false;
    }

    @Override
    public boolean send(long head, long context, long value, MemorySegment payload, long offset, int length) {
        boolean sent = out.write(0, head, context, value, payload, offset, length);
        written |= sent;
        return sent;
    }

    @Override
    public long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        int length = (int) Math.min(remaining, ring.payloadLimit());
        boolean sent = out.write(Ring.BULK, 0, 0, transfer, source, offset, length);
        written |= sent;
        return sent ? length : 0;
    }

    @Override
    public int packLimit() {
        return ring.payloadLimit();
    }

    @Override
    public boolean pack(long head, long context, Packer payload, int length) {
        boolean sent = out.pack(0, head, context, 0, payload, length);
        written |= sent;
        return sent;
    }

    @Override
    public boolean packBulk(long transfer, Packer source, int length) {
        boolean sent = out.pack(Ring.BULK, 0, 0, transfer, source, length);
        written |= sent;
        return sent;
    }

    @Override
    public boolean isMidBulk() {
        return false;
    }

    @Override
    public void abandonBulk() {
        // Pieces are written whole, so nothing is ever owed.
    }

    @Override
    public boolean flush() {
        if (written) {
            written = false;
            nudge();
        }
        return true;
    }

    @Override
    public void nudge() {
        wake(Ring.ASLEEP);
    }

    /** The fence pairs with the sleeper's: either it sees our last store, or we see it asleep. */
    private void wake(int sleepState) {
        VarHandle.fullFence();
        if (out.takeSleeper(sleepState)) {
            doorbell.ring();
        }
    }

    @Override
    public int poll(Receiver receiver) {
        // A peer's last frames are there before it goes.
        boolean gone = doorbell.hasPeerGone();
        int work = in.read(receiver);
        // A ring that held one small frame was not full, so its writer is not waiting for room.
        if (work > 1) {
            wake(Ring.ASLEEP_UNTIL_ROOM);
        } else if (work == 0 && out.canPrefetch()) {
            out.prefetch();
        }
        return gone && work == 0 ? ENDED : work;
    }

    @Override
    public boolean isQuiet() {
        return !in.hasFrame() && !out.canPrefetch() && !doorbell.hasPeerGone();
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        in.declare(wantsRoom ? Ring.ASLEEP_UNTIL_ROOM : Ring.ASLEEP);
    }

    @Override
    public void disarmWakeUp() {
        in.declare(Ring.AWAKE);
    }

    @Override
    public void close() {
        doorbell.close();
    }
}
