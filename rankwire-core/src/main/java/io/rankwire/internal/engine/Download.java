package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.BufferView;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Fetches the bytes of an offered message: into its receive's tensor, or into a buffer if it has no receive yet. */
final class Download implements Task {
    private enum Stage {
        OFFERED,
        STREAMING,
        COPYING,
        /** A collective is reading the bytes where they are. */
        LENT,
        OVER
    }

    final Arrival arrival;

    private final Peer peer;
    private final long transfer;
    private final long bytes;
    private final @Nullable MemorySegment slot;

    private final boolean fromDevice;
    private final boolean pushed;
    private Stage stage = Stage.OFFERED;
    private @Nullable Receive receive;

    /** Where the bytes go, or null if they are dropped. */
    private @Nullable Block target;

    private long targetOffset;
    private long streamedBytes;
    private @Nullable BufferView view;
    private @Nullable SharedCopy copy;

    /** Takes the place of the target, if that is on a GPU. */
    private @Nullable DeviceReceive device;

    Download(Arrival arrival, long slotOffset, long flags) {
        this.fromDevice = (flags & Frame.ON_DEVICE) != 0;
        this.pushed = (flags & Frame.PUSHED) != 0;
        this.arrival = arrival;
        this.peer = arrival.envelope.peer();
        this.transfer = arrival.envelope.sequence();
        this.bytes = arrival.envelope.bytes();
        MemorySegment heap = peer.link.peerHeap();
        if (slotOffset == Frame.NONE) {
            slot = null;
        } else if (heap == null || slotOffset % SharedCopy.SLOT_BYTES != 0) {
            throw new ProtocolViolation("an offer in memory that it does not share");
        } else {
            slot = SharedCopy.within(heap, slotOffset, SharedCopy.SLOT_BYTES);
        }
    }

    boolean isStreaming() {
        return stage == Stage.STREAMING;
    }

    /** Says who gets the message: a receive that has matched it, or nobody if that receive has failed. */
    void assign(@Nullable Receive matched) {
        receive = matched;
        if (stage != Stage.OFFERED) {
            redirect();
        } else if (matched != null && slot != null && matched.loan != null && matched.loan.mayBeInPlace) {
            stage = Stage.LENT;
            matched.loan.inPlace = this;
            matched.succeed();
        } else if (matched != null && matched.block.isOnDevice() && pushed) {
            buffer(Allocator.allocateAnywhere((int) bytes));
        } else if (matched != null && matched.block.isOnDevice()) {
            stage = Stage.STREAMING;
            peer.inbox.activeDownloads++;
            device = new DeviceReceive(matched);
            device.accept(peer, transfer, fromDevice);
        } else if (matched != null && matched.allocate()) {
            start(matched.block, matched.offset);
        } else if (pushed) {
            receive = null;
            stream();
        } else {
            answer(Frame.FINISHED);
        }
    }

    /** A receive that was only a little late takes the rest of a stream directly. */
    private void redirect() {
        Receive late = receive;
        Block buffered = arrival.payload;
        if (late == null
                || buffered == null
                || stage != Stage.STREAMING
                || late.mode != Receive.Mode.INTO
                || late.block.isOnDevice()
                || streamedBytes > Arrival.COPY_STEP_BYTES) {
            return;
        }
        target = late.block;
        targetOffset = late.offset;
        if (!late.write(0, buffered.memory(), 0, streamedBytes)) {
            receive = null;
            target = null;
        }
        arrival.freePayload();
    }

    DeviceReceive onDevice() {
        if (device == null) {
            throw new ProtocolViolation("a step of a move that was not proposed");
        }
        return device;
    }

    /** Returns where the lent bytes are in the sender's heap, or a negative number if it has taken them back. */
    long source() {
        return stage == Stage.LENT && slot != null ? SharedCopy.source(slot) : Frame.NONE;
    }

    MemorySegment lent(long source) {
        return SharedCopy.within(Objects.requireNonNull(peer.link.peerHeap()), source, bytes);
    }

    void giveBack() {
        if (stage == Stage.LENT) {
            peer.inbox.bytesReceived += bytes;
            answer(Frame.FINISHED);
        }
    }

    /** Starts to fetch a message that has no receive. */
    void buffer(Block payload) {
        arrival.payload = payload;
        start(payload, 0);
    }

    /** Refuses a message that will never be received, or lets a fetch that has started run out. */
    void decline() {
        if (stage == Stage.OFFERED) {
            answer(Frame.DECLINE);
        }
    }

    private void start(Block block, long offset) {
        target = block;
        targetOffset = offset;
        if (slot == null) {
            stream();
            return;
        }
        peer.inbox.activeDownloads++;
        stage = Stage.COPYING;
        copy = new SharedCopy(slot, bytes, peer.engine.rank < peer.rank);
        if (block.isShared() && copy.isWorthSharing()) {
            peer.outbox.control(Frame.ACCEPT, block.sharedOffset(offset), transfer);
        }
        peer.engine.schedule(this);
    }

    private void stream() {
        stage = Stage.STREAMING;
        peer.inbox.activeDownloads++;
        if (!pushed) {
            peer.outbox.control(Frame.ACCEPT, Frame.NONE, transfer);
        }
    }

    @Override
    public Step step() {
        MemorySegment heap = peer.link.peerHeap();
        if (stage != Stage.COPYING || copy == null || target == null || heap == null) {
            return Step.DONE;
        }
        SharedCopy.Progress progress;
        try {
            progress = copy.pull(heap, target.memory(), targetOffset);
        } catch (ProtocolViolation e) {
            peer.violated(e);
            return Step.DONE;
        } catch (IllegalStateException | InternalError e) {
            loseTarget(e);
            answer(Frame.FINISHED);
            return Step.DONE;
        }
        return switch (progress) {
            case COPIED -> Step.WORKED;
            case WAITING -> Step.STALLED;
            case COMPLETE -> {
                answer(Frame.FINISHED);
                complete();
                yield Step.DONE;
            }
            // The reason follows on the link: an ABORT frame, or the end of the peer.
            case ABORTED -> Step.DONE;
        };
    }

    /** Returns the memory for some of the next streamed bytes, if the kernel can write there. */
    @Nullable
    ByteBuffer window(int length) {
        checkFits(length);
        if (device != null) {
            MemorySegment staged = device.window(length);
            return staged == null ? null : staged.asByteBuffer();
        }
        if (target == null || !target.memory().isNative()) {
            return null;
        }
        view = view == null ? new BufferView() : view;
        return view.of(target.memory(), targetOffset + streamedBytes, length);
    }

    void placed(int length) {
        if (device != null) {
            device.placed(length);
        }
        streamedBytes += length;
    }

    void take(MemorySegment buffer, long offset, int length) {
        checkFits(length);
        if (device != null) {
            device.take(buffer, offset, length);
        } else if (target != null) {
            try {
                Bytes.copy(buffer, offset, target.memory(), targetOffset + streamedBytes, length);
            } catch (IllegalStateException | InternalError e) {
                loseTarget(e);
            }
        }
        streamedBytes += length;
    }

    private void checkFits(int length) {
        if (length > bytes - streamedBytes) {
            throw new ProtocolViolation("more bytes than it offered");
        }
    }

    private void loseTarget(Throwable cause) {
        if (receive == null || arrival.payload != null) {
            throw new IllegalStateException("a buffer of the engine vanished", cause);
        }
        receive.fail(receive.memoryVanished(cause), true);
        receive = null;
        target = null;
    }

    void endStream() {
        if (streamedBytes != bytes && !(streamedBytes == 0 && device != null && device.wasMoved())) {
            throw new ProtocolViolation("fewer bytes than it offered");
        }
        close();
        complete();
    }

    private void complete() {
        peer.inbox.bytesReceived += bytes;
        if (device != null) {
            device.finish();
        } else if (receive == null) {
            if (arrival.entry == null) {
                arrival.freePayload();
            }
        } else if (arrival.payload == null) {
            receive.succeed();
        } else {
            arrival.copyTo(receive);
        }
    }

    /** Gives the message up, because its sender has taken it back or is lost. */
    void abandon(Reason failure, boolean senderMayStillWrite) {
        boolean wrote = streamedBytes > 0;
        if (copy != null && target != null) {
            long startedChunks = copy.halt();
            wrote = startedChunks > 0;
            if (senderMayStillWrite && !copy.awaitSender(startedChunks)) {
                target.forfeit();
            }
        }
        if (arrival.entry != null) {
            peer.engine.unmatched.remove(arrival);
        }
        boolean wasLent = stage == Stage.LENT;
        close();
        if (wasLent && receive != null && receive.parent != null) {
            receive.parent.rounds.fail(failure.of(receive));
        } else if (receive != null && device != null) {
            device.abandon(failure.of(receive));
        } else if (receive != null) {
            receive.fail(failure.of(receive), wrote && arrival.payload == null);
        }
        arrival.freePayload();
    }

    private void answer(int kind) {
        close();
        peer.outbox.control(kind, 0, transfer);
    }

    private void close() {
        peer.inbox.activeDownloads -= stage == Stage.STREAMING || stage == Stage.COPYING ? 1 : 0;
        stage = Stage.OVER;
        arrival.download = null;
        peer.inbox.forget(transfer);
    }
}
