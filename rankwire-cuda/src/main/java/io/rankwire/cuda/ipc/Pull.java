package io.rankwire.cuda.ipc;

import io.rankwire.cuda.memory.Context;
import io.rankwire.cuda.memory.CudaGpu;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Place;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The receiver's part of a move: maps the sender's memory if it has not yet, copies, and lets go of the mapping. */
final class Pull implements Move {
    private final Mappings mappings;
    private final int peer;
    private final Place target;
    private final CudaGpu gpu;
    private final long bytes;
    private long sourceOffset;
    private Mappings.@Nullable Mapping source;
    private Context.@Nullable Event copied;
    private @Nullable CompletableFuture<?> left;
    private @Nullable String failure;

    Pull(Mappings mappings, int peer, Place target, long bytes) {
        this.mappings = mappings;
        this.peer = peer;
        this.target = target;
        this.gpu = (CudaGpu) target.memory().gpu();
        this.bytes = bytes;
    }

    @Override
    public byte[] ticket() {
        return new byte[0];
    }

    @Override
    public void start(List<ByteBuffer> tickets) {
        Ticket ticket = Ticket.decode(tickets.getFirst());
        sourceOffset = ticket.offset();
        source = mappings.use(peer, ticket, gpu);
        isOver();
    }

    @Override
    public void cancel() {
        if (left == null) {
            failure = "it was cancelled";
        }
    }

    @Override
    public boolean isOver() {
        Mappings.Mapping mapping = source;
        if (mapping == null) {
            return failure != null;
        }
        if (left == null && mapping.base.isDone() && copy(mapping)) {
            left = mappings.leave(mapping);
        }
        return left != null && left.isDone();
    }

    /** Starts or polls the copy, and returns whether none is under way any more. */
    private boolean copy(Mappings.Mapping mapping) {
        try {
            if (copied == null) {
                failure = mapping.base.isCompletedExceptionally() ? "the memory could not be mapped" : failure;
                if (failure != null) {
                    return true;
                }
                target.memory().checkUsable();
                copied = gpu.startCopy(target.address(), mapping.base.join() + sourceOffset, bytes);
            }
            if (!copied.hasPassed()) {
                return false;
            }
        } catch (DeviceFault e) {
            failure = String.valueOf(e.getMessage());
            if (copied == null) {
                return true;
            }
            copied.drain();
        }
        copied.release();
        return true;
    }

    @Override
    public @Nullable String failure() {
        return failure;
    }
}
