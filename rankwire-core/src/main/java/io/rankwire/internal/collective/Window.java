package io.rankwire.internal.collective;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.kernel.Span;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.SharedWords;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.protocol.CopySlot;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.function.BooleanSupplier;

/**
 * A collective's output or scratch memory, opened to the other members on the host, and this rank's view of theirs. Members read and write
 * each other's tensors directly, in short visits that they record in a slot in the owner's heap:
 *
 * <pre>
 *   0   place    the offset of the tensor in the owner's heap, or SHUT
 *   8   visits   a word for each member: NEVER, INSIDE or LEFT
 * </pre>
 *
 * A visitor stores INSIDE and then loads the place; an owner whose collective fails stores SHUT and then loads the visits.
 * So either the visitor keeps out, or the owner waits for it before the program gets its tensor back.
 */
public final class Window {
    private static final int SLOT_BYTES = 128;
    private static final long PLACE = 0;
    private static final long VISITS = 8;
    private static final long SHUT = -1;
    private static final int NEVER = 0;
    private static final int INSIDE = 1;
    private static final int LEFT = 2;
    private static final MemorySegment UNVISITED = Arena.ofAuto().allocate(SLOT_BYTES);

    private final Collective owner;
    private final Communicator group;
    private final Block tensor;
    private final long bytes;
    private final Block slot;

    // For each member. Those of the others are known once they have been located.
    private final long[] slots;
    private final Span[] tensors;

    private boolean shut;

    Window(Collective owner, Communicator group, Operand opened, long bytes) {
        this.owner = owner;
        this.group = group;
        this.tensor = opened.buffer.block();
        this.bytes = bytes;
        this.slots = new long[group.size()];
        this.tensors = new Span[group.size()];
        this.slot = allocateShared(SLOT_BYTES);
        tensors[group.rank()] = opened.span(0);
        Bytes.copy(UNVISITED, 0, slot.memory(), 0, SLOT_BYTES);
        SharedWords.set(slot.memory(), PLACE, tensor.sharedOffset(opened.buffer.offset()));
    }

    static Block allocateShared(long bytes) {
        Block block = Allocator.tryAllocateUrgently(bytes);
        if (block == null) {
            throw new OutOfMemoryError("no shared memory is left for " + bytes + " bytes");
        }
        return block;
    }

    /** Returns what the other members need for {@link #locate}. */
    public long address() {
        return slot.sharedOffset(0);
    }

    /** Finds another member's window. */
    public void locate(int member, long address) {
        if (address % SLOT_BYTES != 0) {
            throw new ProtocolViolation("a window at an odd address");
        }
        MemorySegment heap = Objects.requireNonNull(reachable(member).channel.peerHeap());
        slots[member] = CopySlot.checkWithin(heap, address, SLOT_BYTES);
        tensors[member] = new Span(heap, CopySlot.checkWithin(heap, place(heap, member), bytes));
    }

    /** A peer's heap is unmapped once it has gone. */
    private Peer reachable(int member) {
        Peer peer = group.member(member);
        if (peer.isGone()) {
            owner.rounds.fail(group.lost(owner, peer));
            throw new Rounds.Stalled();
        }
        return peer;
    }

    private long place(MemorySegment heap, int member) {
        long place = SharedWords.get(heap, slots[member] + PLACE);
        if (place == SHUT) {
            throw new Rounds.Stalled();
        }
        return place;
    }

    /** What a rank does with all the members' tensors, which come in rank order. It may replace its own for good. */
    public interface Visitor {
        void visit(Span[] tensors);
    }

    /** Runs a visitor, unless some member has given the collective up. The round then stalls until the reason comes. */
    @NotInlined
    public void visit(Visitor visitor) {
        int rank = group.rank();
        for (int member = 0; member < slots.length; member++) {
            reachable(member);
        }
        mark(rank, INSIDE);
        try {
            checkOpen(rank);
            visitor.visit(tensors);
            // An owner that took this rank for lost has stopped waiting for it.
            VarHandle.acquireFence();
            checkOpen(rank);
        } finally {
            mark(rank, LEFT);
        }
    }

    private void mark(int rank, int visit) {
        for (int member = 0; member < slots.length; member++) {
            if (member != rank) {
                SharedWords.set(tensors[member].memory(), slots[member] + visitOffset(rank), visit);
            }
        }
    }

    private void checkOpen(int rank) {
        for (int member = 0; member < slots.length; member++) {
            if (member != rank) {
                place(tensors[member].memory(), member);
            }
        }
    }

    private static long visitOffset(int member) {
        return VISITS + (long) member * Long.BYTES;
    }

    private long visitOf(int member) {
        return SharedWords.get(slot.memory(), visitOffset(member));
    }

    /** Keeps further visitors out, and returns a test of whether those inside have left. */
    BooleanSupplier shut() {
        shut = true;
        SharedWords.set(slot.memory(), PLACE, SHUT);
        long endNanos = group.engine.progress.nowNanos() + CopySlot.STRAGGLER_NANOS;
        return () -> isVacated(endNanos);
    }

    /** A visitor that is lost but may still run gets until a deadline. After that it makes the tensor move. */
    private boolean isVacated(long endNanos) {
        for (int member = 0; member < slots.length; member++) {
            Peer visitor = group.member(member);
            if (visitOf(member) == INSIDE) {
                if (!visitor.isGone() || (visitor.mayStillRun() && group.engine.progress.mayWaitForPeers(endNanos))) {
                    return false;
                }
                if (visitor.mayStillRun()) {
                    tensor.forfeit();
                }
            }
        }
        return true;
    }

    boolean wasVisited() {
        for (int member = 0; member < slots.length; member++) {
            if (visitOf(member) != NEVER) {
                return true;
            }
        }
        return false;
    }

    /** A member that has not heard of a failure yet may still come to the slot, so that is then given up for good. */
    void release() {
        // A visitor may have put a wrapped tensor there, which a request that the program keeps must not keep.
        tensors[group.rank()] = Operand.NONE.span(0);
        if (!shut) {
            slot.free();
        }
    }
}
