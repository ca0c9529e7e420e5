package io.rankwire.internal.engine;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Downloader;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The device's side of a send that was offered from a GPU. If the receiver accepts, the bytes are streamed through pinned
 * chunks. If it proposes a {@link Move}, they go straight to its GPU:
 *
 * <pre>
 *   receiver   PROPOSE ticket                     DONE whether it has the bytes
 *   sender                     START ticket, or STOP                            END, or first the bytes streamed
 * </pre>
 *
 * The sender has the last word, because it may have taken the message back meanwhile or moved it to a copy. So whatever
 * goes wrong with a move, the message is streamed instead.
 */
final class DeviceSend {
    private final Send send;
    private final Peer peer;
    private final DeviceWork work;
    private @Nullable Downloader staging;
    private @Nullable Move move;
    private boolean proposed;
    private boolean answered;
    private boolean sourceMoved;
    private boolean polling;

    DeviceSend(Send send, Peer peer) {
        this.send = send;
        this.peer = peer;
        this.work = peer.engine.devices;
    }

    private void whenReady(Runnable action) {
        work.when(send::isMemoryReady, () -> {
            if (!send.isDecided()) {
                action.run();
            }
        });
    }

    void onAccept() {
        whenReady(() -> peer.outbox.startStream(send));
    }

    void onPropose(ByteBuffer ticket) {
        if (send.stage != Send.Stage.OFFERED) {
            throw new ProtocolViolation("a second acceptance of the transfer " + send.sequence);
        }
        send.stage = Send.Stage.ACCEPTED;
        whenReady(() -> begin(ticket));
    }

    private void begin(ByteBuffer ticket) {
        proposed = true;
        sourceMoved = false;
        Place source = send.block.isOnDevice() ? send.block.place(send.offset) : null;
        Move begun = source == null ? null : work.mover(source.memory().gpu()).send(peer.rank, source, send.bytes);
        if (begun == null) {
            peer.outbox.move(Frame.MOVE_STOP, send.sequence, Frame.EMPTY);
            return;
        }
        move = begun;
        peer.outbox.move(Frame.MOVE_START, send.sequence, MemorySegment.ofArray(begun.ticket()));
        begun.start(List.of(ticket));
        work.when(begun::isOver, () -> {
            if (begun.failure() != null && !answered && !send.isDecided()) {
                peer.outbox.move(Frame.MOVE_STOP, send.sequence, Frame.EMPTY);
            }
        });
    }

    void onDone(boolean received) {
        if (send.isDecided()) {
            return;
        }
        if (!proposed || answered) {
            throw new ProtocolViolation("the end of a move that had not begun");
        }
        answered = true;
        Move own = move;
        if (own != null && !received) {
            own.cancel();
        }
        work.when(() -> own == null || own.isOver(), () -> {
            if (!send.isDecided()) {
                boolean delivered = received && own != null && own.failure() == null && !sourceMoved;
                send.streamed = delivered ? send.bytes : 0;
                peer.outbox.startStream(send);
            }
        });
    }

    /** Gives the link some of the next bytes if they have come from the GPU, and returns how many. It may end the send. */
    long stream() {
        Downloader from = staging != null
                ? staging
                : new Downloader(send.block.place(send.offset + send.streamed), send.bytes - send.streamed);
        staging = from;
        MemorySegment next = peek(from);
        if (next == null) {
            keepPolling();
            return 0;
        }
        long taken = peer.link.sendBulk(send.sequence, next, 0, next.byteSize());
        from.consume(taken);
        return taken;
    }

    private void keepPolling() {
        if (!polling) {
            polling = true;
            work.when(this::canStream, () -> {
                polling = false;
                peer.engine.stirred = true;
            });
        }
    }

    private boolean canStream() {
        return staging == null || send.streamed == send.bytes || peek(staging) != null;
    }

    /** Fails the send if the GPU has failed. */
    private @Nullable MemorySegment peek(Downloader from) {
        try {
            return from.peek();
        } catch (DeviceFault e) {
            Failure error = send.deviceFailed(e);
            if (send.parent != null) {
                // The members hear the reason before they see this send being taken back.
                send.parent.withdraw(error);
            }
            if (!send.isDecided()) {
                peer.outbox.withdraw(send, error);
            }
            return null;
        }
    }

    /** Reports that the send goes on from a copy, and that its tensor may be overwritten. */
    void onSourceMoved() {
        sourceMoved = true;
        stopStaging();
    }

    /** Stops the transfer, and runs an action once the program may free the memory. */
    void giveUp(Runnable action) {
        close();
        work.when(() -> move == null || move.hasLetGo(), action);
    }

    void close() {
        if (move != null) {
            move.cancel();
        }
        stopStaging();
    }

    private void stopStaging() {
        if (staging != null) {
            staging.close();
            staging = null;
        }
    }
}
