package io.rankwire.cuda.ipc;

import io.rankwire.cuda.memory.Allocation;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Place;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The sender's part of a move, which is to name pooled memory that holds its bytes.
 *
 * <p>Wrapped memory is first copied into the pool, on the same GPU. It may have no IPC handle, as with {@code cuMemCreate} and
 * {@code cudaMallocAsync}. And its owner may free it right after the send, which CUDA forbids while a peer has it mapped, so
 * the peer would have to map it again for each message.
 */
final class Lend implements Move {
    private final IpcMover mover;
    private final int peer;
    private final CompletableFuture<Place> pooled;
    private boolean holdsCopy;
    private @Nullable Ticket ticket;
    private @Nullable String failure;

    Lend(IpcMover mover, int peer, Place source, long bytes, Executor thread) {
        this.mover = mover;
        this.peer = peer;
        this.holdsCopy = !((Allocation) source.memory()).pooled;
        this.pooled = holdsCopy
                ? CompletableFuture.supplyAsync(() -> copy(source, bytes), thread)
                : CompletableFuture.completedFuture(source);
    }

    private static Place copy(Place source, long bytes) {
        DeviceMemory copy = ((Allocation) source.memory()).gpu().allocateAtOnce(bytes);
        try {
            copy.copyFrom(0, source.memory(), source.offset(), bytes);
            return new Place(copy, 0);
        } catch (DeviceFault e) {
            copy.free();
            throw e;
        }
    }

    @Override
    public boolean isPrepared() {
        if (ticket != null || failure != null) {
            return true;
        }
        if (!pooled.isDone()) {
            return false;
        }
        if (pooled.isCompletedExceptionally()) {
            fail(pooled.exceptionNow());
            return true;
        }
        try {
            ticket = mover.lend(peer, pooled.join());
        } catch (DeviceFault e) {
            fail(e);
        }
        return true;
    }

    private void fail(Throwable cause) {
        failure = String.valueOf(cause.getMessage());
        mover.onCannotLend(failure);
    }

    @Override
    public byte[] ticket() {
        return Objects.requireNonNull(ticket).encode();
    }

    @Override
    public void start(List<ByteBuffer> tickets) {
        // The receiver does the work.
    }

    @Override
    public void cancel() {
        if (holdsCopy) {
            holdsCopy = false;
            var _ = pooled.thenAccept(copy -> copy.memory().free());
        }
    }

    @Override
    public boolean isOver() {
        return pooled.isDone();
    }

    @Override
    public @Nullable String failure() {
        return failure;
    }
}
