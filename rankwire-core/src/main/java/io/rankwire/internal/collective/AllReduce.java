package io.rankwire.internal.collective;

import io.rankwire.ReduceOp;
import io.rankwire.internal.engine.Communicator;
import io.rankwire.internal.memory.Allocator;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.Region;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Reduces a tensor a stripe at a time. A stripe is cut into one piece per rank. In one round every rank sends each piece
 * to its owner; the owner combines the copies in rank order, and in a second round sends the result to all.
 *
 * <p>Each element is computed once, so all ranks get the same bits. A rank sends 2 (size - 1) / size of the tensor, and
 * needs scratch memory for one stripe.
 */
public final class AllReduce extends AgreedCollective {
    private static final long STRIPE_BYTES = 4 << 20;

    private final Region tensor;
    private final Block block;
    private final ReduceOp op;
    private final int elementBytes;
    private final long pieceElements;

    private @Nullable Block scratch;
    private long stripeStart;
    private boolean gathered;

    public AllReduce(Communicator group, Region tensor, ReduceOp op, boolean blocking) {
        super(group, tensor, blocking, Signature.allReduce(tensor.dtype(), tensor.count(), op, group.rank()));
        this.tensor = tensor;
        this.block = tensor.storage().block();
        this.op = op;
        this.elementBytes = tensor.dtype().byteSize();
        this.pieceElements = Math.ceilDiv(Math.min(tensor.count(), STRIPE_BYTES / elementBytes), group.size());
    }

    @Override
    boolean nextAgreedRound() {
        if (stripeStart >= tensor.count() || size() == 1) {
            return false;
        }
        if (scratch == null) {
            scratch = Allocator.allocate(size() * pieceElements * elementBytes);
        }
        if (gathered) {
            combine(scratch.memory());
            spreadResults();
            stripeStart += size() * pieceElements;
        } else {
            gatherCopies(scratch);
        }
        gathered = !gathered;
        return true;
    }

    private void gatherCopies(Block copies) {
        for (int step = 1; step < size(); step++) {
            int peer = (rank() + step) % size();
            if (bytes(rank()) > 0) {
                receive(peer, copies, peer * pieceElements * elementBytes, bytes(rank()));
            }
            if (bytes(peer) > 0) {
                send(peer, block, offset(peer), bytes(peer));
            }
        }
    }

    private void combine(MemorySegment copies) {
        startWriting();
        long bytes = bytes(rank());
        if (bytes > 0) {
            MemorySegment[] inputs = new MemorySegment[size()];
            for (int peer = 0; peer < size(); peer++) {
                inputs[peer] = peer == rank()
                        ? block.memory().asSlice(offset(peer), bytes)
                        : copies.asSlice(peer * pieceElements * elementBytes, bytes);
            }
            Reduction.combine(tensor.dtype(), op, inputs, inputs[rank()]);
        }
    }

    private void spreadResults() {
        for (int step = 1; step < size(); step++) {
            int peer = (rank() + step) % size();
            if (bytes(peer) > 0) {
                receive(peer, block, offset(peer), bytes(peer));
            }
            if (bytes(rank()) > 0) {
                send(peer, block, offset(rank()), bytes(rank()));
            }
        }
    }

    private long offset(int owner) {
        return tensor.offset() + (stripeStart + owner * pieceElements) * elementBytes;
    }

    private long bytes(int owner) {
        return Math.clamp(tensor.count() - stripeStart - owner * pieceElements, 0L, pieceElements) * elementBytes;
    }

    @Override
    protected void releaseScratch() {
        if (scratch != null) {
            scratch.free();
        }
    }

    @Override
    protected String kind() {
        return Signature.Kind.ALL_REDUCE.method;
    }

    @Override
    protected String arguments() {
        return tensor + ", " + op;
    }
}
