package io.rankwire.internal.engine;

import io.rankwire.internal.device.Chunk;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.device.Uploader;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The device's side of a matched receive into a GPU: the bytes come through pinned chunks, or by the move that {@link
 * DeviceSend} describes. The receive ends only when the GPU writes no more.
 */
final class DeviceReceive {
    private static final long COPY_STEP_BYTES = Chunk.BYTES / 4;

    private final Receive receive;
    private final DeviceWork work;
    private final Place target;
    private final Uploader staging;
    private @Nullable Move move;
    private boolean started;
    private boolean abandoned;

    /** Once set, the rest of the message is read and dropped. */
    private @Nullable DeviceFault fault;

    DeviceReceive(Receive receive) {
        this.receive = receive;
        this.work = receive.engine.devices;
        this.target = receive.block.place(receive.offset);
        this.staging = new Uploader(target, receive.bytes);
    }

    /** Ends the receive with a payload that is valid only during this call. */
    void land(MemorySegment buffer, long offset) {
        Block copy = Block.wrap(MemorySegment.ofArray(new byte[(int) receive.bytes]));
        Bytes.copy(buffer, offset, copy.memory(), 0, receive.bytes);
        land(copy);
    }

    /** Ends the receive with a whole payload, and frees that. */
    void land(Block payload) {
        work.when(() -> copyStep(payload), () -> {
            payload.free();
            finish();
        });
    }

    private boolean copyStep(Block payload) {
        Throwable abortCause = receive.engine.abortCause;
        if (!receive.isMemoryReady()) {
            fault = abortCause == null ? null : new DeviceFault("the world was aborted: " + abortCause);
            return fault != null;
        }
        try {
            if (staging.hasRoom()) {
                long done = staging.written();
                staging.write(payload.memory(), done, Math.min(COPY_STEP_BYTES, receive.bytes - done));
                work.noteProgress();
            }
        } catch (DeviceFault e) {
            fault = e;
        }
        return fault != null || staging.written() == receive.bytes;
    }

    /** Asks the sender for the bytes of its offer. */
    void accept(Peer peer, long transfer, boolean fromDevice) {
        work.when(() -> abandoned || receive.isMemoryReady(), () -> {
            if (abandoned) {
                return;
            }
            Move proposed = fromDevice && receive.bytes > 0
                    ? work.mover(target.memory().gpu()).receive(peer.rank, target, receive.bytes)
                    : null;
            move = proposed;
            if (proposed == null) {
                peer.outbox.control(Frame.ACCEPT, Frame.NONE, transfer);
                return;
            }
            peer.outbox.move(Frame.MOVE_PROPOSE, transfer, MemorySegment.ofArray(proposed.ticket()));
            work.when(proposed::isOver, () -> {
                if (!abandoned) {
                    int step = proposed.failure() == null ? Frame.MOVE_DONE : Frame.MOVE_FAILED;
                    peer.outbox.move(step, transfer, Frame.EMPTY);
                }
            });
        });
    }

    void onStart(ByteBuffer ticket) {
        if (move == null || started) {
            throw new ProtocolViolation("the start of a move that was not proposed");
        }
        started = true;
        move.start(List.of(ticket));
        work.noteProgress();
    }

    void onStop() {
        if (move != null) {
            move.cancel();
        }
    }

    /** Returns whether a move has delivered the bytes. */
    boolean wasMoved() {
        return move != null && move.isOver() && move.failure() == null;
    }

    /** Returns pinned memory for some of the next streamed bytes. */
    @Nullable
    MemorySegment window(int length) {
        try {
            return fault == null ? staging.room(length) : null;
        } catch (DeviceFault e) {
            fault = e;
            return null;
        }
    }

    void placed(int length) {
        try {
            staging.filled(length);
        } catch (DeviceFault e) {
            fault = e;
        }
    }

    void take(MemorySegment buffer, long offset, int length) {
        try {
            if (fault == null) {
                staging.write(buffer, offset, length);
            }
        } catch (DeviceFault e) {
            fault = e;
        }
    }

    /** Ends the receive once the bytes, which have all come, are on the GPU. */
    void finish() {
        work.when(this::hasLanded, () -> {
            staging.close();
            if (fault == null) {
                receive.succeed();
            } else {
                receive.fail(receive.deviceFailed(fault), hasWritten());
            }
        });
    }

    private boolean hasLanded() {
        try {
            return fault != null || staging.hasLanded();
        } catch (DeviceFault e) {
            fault = e;
            return true;
        }
    }

    private boolean hasWritten() {
        return started || staging.written() > 0;
    }

    void abandon(Failure error) {
        abandoned = true;
        onStop();
        work.when(() -> move == null || move.isOver(), () -> {
            staging.close();
            receive.fail(error, hasWritten());
        });
    }
}
