package io.rankwire.internal.memory;

import io.rankwire.RankwireException;
import io.rankwire.TensorInUseException;
import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.device.Gpu;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The memory behind a tensor and its views, and who is using which bytes of it.
 *
 * <p>The storage is its own lock. An engine may take that while it holds its own, never the other way round, and nobody
 * waits while holding it.
 */
public final class Storage extends SpinLock {
    /** Never started, so it owns no confined arena. */
    private static final Thread STRANGER = new Thread(null, () -> {}, "rankwire-unstarted", 0, false);

    private final Block block;
    private final @Nullable Lease lease;
    private final boolean confined;
    private final boolean readOnly;
    private final boolean steady;

    private final RangeTree<Claim> readers = new RangeTree<>();
    private final RangeTree<Claim> writers = new RangeTree<>();
    private @Nullable Faults faults;

    /** Accesses and operations in progress. */
    private int users;

    private volatile boolean closed;

    private Storage(Block block, boolean owned) {
        this.block = block;
        this.lease = owned && (block.isShared() || block.isOnDevice()) ? new Lease(this, block) : null;
        this.confined = !owned && !block.memory().isAccessibleBy(STRANGER);
        this.steady = !block.isOnDevice() && (owned || !block.memory().isNative());
        this.readOnly = block.memory().isReadOnly();
    }

    public static Storage zeros(long bytes) {
        Allocator.collectIfDue();
        return own(Allocator.allocateZeros(bytes));
    }

    /** Takes over a block, which is freed when the storage is closed or collected. */
    public static Storage own(Block block) {
        return new Storage(block, true);
    }

    public static Storage wrap(MemorySegment memory) {
        return new Storage(Block.wrap(memory), false);
    }

    /** Allocates on a GPU. The bytes are not initialised. */
    public static Storage allocate(Gpu gpu, long bytes) {
        Allocator.collectIfDue();
        return own(DeviceBlocks.allocate(gpu, bytes));
    }

    public static Storage wrap(DeviceMemory memory) {
        return new Storage(new Block(memory, 0), false);
    }

    public Block block() {
        return block;
    }

    /** Returns whether only one thread may touch the memory. */
    public boolean isConfined() {
        return confined;
    }

    /** Returns whether it is an array or allocated host memory, which any thread can touch and nobody can take away. */
    public boolean isSteady() {
        return steady;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /**
     * Takes the lock if the host can read the range at this moment, for a send short enough to need no claim. The caller then
     * calls {@link #unlock}.
     */
    public boolean lockIfReadable(long from, long to) {
        lock();
        if (isUsable() && faults == null && !block.isOnDevice() && pendingWriter(from, to, false) == null) {
            return true;
        }
        unlock();
        return false;
    }

    /** Like {@link #lockIfReadable}, for a receive. */
    public boolean lockIfWritable(long from, long to) {
        if (!lockIfReadable(from, to)) {
            return false;
        }
        if (readers.overlap(from, to) == null) {
            return true;
        }
        unlock();
        return false;
    }

    /** Returns the claim of a receive that has ended under {@link #lockIfWritable}, and that the program has yet to see end. */
    public Claim noteWritten(long from, long to) {
        Claim claim = new Claim(this, from, to, true, null);
        if (from < to) {
            writers.add(claim);
        }
        return claim;
    }

    /**
     * Claims a range for an operation. Sends of the same bytes that are still pending get a copy of the old values.
     *
     * @param reads whether the operation uses the present values
     * @param mayWait whether to wait for a pending receive, rather than refuse
     */
    public Claim claim(Claim.Owner owner, long from, long to, boolean reads, boolean writes, boolean mayWait) {
        Claim claim = new Claim(this, from, to, writes, owner);
        boolean beingSent;
        while (true) {
            Claim.Owner blocker;
            lock();
            try {
                checkUsable();
                Claim writer = pendingWriter(from, to, mayWait);
                if (writer == null) {
                    if (reads && faults != null) {
                        throwFault(from, to, true);
                    }
                    if (from < to) {
                        (writes ? writers : readers).add(claim);
                    }
                    users++;
                    beingSent = writes && readers.overlap(from, to) != null;
                    break;
                }
                blocker = writer.owner;
            } finally {
                unlock();
            }
            if (!mayWait || blocker == null) {
                throw inUse(owner, blocker);
            }
            blocker.awaitRelease();
        }
        if (beingSent) {
            detachReaders(claim);
        }
        return claim;
    }

    private void detachReaders(Claim writer) {
        try {
            while (true) {
                lock();
                Claim reader = readers.overlap(writer.from, writer.to);
                Claim.Owner owner = reader == null ? null : reader.owner;
                unlock();
                if (owner == null) {
                    return;
                }
                owner.detach();
            }
        } catch (RuntimeException | Error e) {
            writer.markSeen();
            writer.release();
            throw e;
        }
    }

    private static TensorInUseException inUse(Claim.Owner refused, Claim.@Nullable Owner blocker) {
        return new TensorInUseException(refused.describe() + " uses bytes that "
                + (blocker == null ? "an earlier receive wrote unobserved" : blocker.describe() + " is receiving into")
                + "; await that request or read the tensor first, or use another tensor");
    }

    void end(Claim claim, @Nullable RankwireException error, boolean wrote) {
        lock();
        claim.owner = null;
        if (claim.from < claim.to) {
            if (!claim.writes) {
                readers.remove(claim);
            } else if (error != null) {
                faults = faults == null ? new Faults() : faults;
                faults.add(claim, error, wrote);
            } else if (wrote && faults != null) {
                clearFaults(claim.from, claim.to);
            }
        }
        leaveAndUnlock();
    }

    /** Waits until the program may touch a range, and keeps the memory until {@link #unpin}. */
    void pin(long from, long to, boolean writes) {
        while (true) {
            Claim.Owner blocker;
            lock();
            try {
                checkUsable();
                Claim claim = pendingWriter(from, to, true);
                claim = claim == null && writes ? readers.overlap(from, to) : claim;
                blocker = claim == null ? null : claim.owner;
                if (blocker == null) {
                    if (!writes && faults != null) {
                        throwFault(from, to, true);
                    }
                    users++;
                    return;
                }
            } finally {
                unlock();
            }
            blocker.awaitRelease();
        }
    }

    void unpin() {
        lock();
        leaveAndUnlock();
    }

    /** Drops the ended receives that the program has seen, or is seeing now, and returns one that remains. */
    private @Nullable Claim pendingWriter(long from, long to, boolean seeing) {
        Claim writer = writers.overlap(from, to);
        while (writer != null && writer.owner == null && (seeing || writer.seen)) {
            writers.remove(writer);
            writer = writers.overlap(from, to);
        }
        return writer;
    }

    /** Lifts the errors of failed operations from bytes that are known to be sound. */
    public void overwritten(long from, long to) {
        // The caller's pin took the lock after the last receive into this range ended, so it sees that one's fault.
        if (faults != null) {
            lock();
            clearFaults(from, to);
            unlock();
        }
    }

    /** Throws the error of a failed receive into the range, if the program has never been given it. */
    void throwUnreported(long from, long to) {
        lock();
        try {
            throwFault(from, to, false);
        } finally {
            unlock();
        }
    }

    private void clearFaults(long from, long to) {
        if (faults != null) {
            faults.clear(from, to);
            faults = faults.isEmpty() ? null : faults;
        }
    }

    private void throwFault(long from, long to, boolean evenIfReported) {
        if (faults != null) {
            RankwireException error = faults.report(from, to, evenIfReported);
            faults = faults.isEmpty() ? null : faults;
            if (error != null) {
                error.fillInStackTrace();
                throw error;
            }
        }
    }

    private boolean isUsable() {
        return !closed && !block.isForfeited() && block.memory().scope().isAlive();
    }

    public void checkUsable() {
        if (!isUsable()) {
            throw unusable();
        }
    }

    private RuntimeException unusable() {
        if (closed) {
            return new IllegalStateException("the tensor is closed, or is a view of one that is");
        }
        if (block.isForfeited()) {
            return new RankwireException("a rank that stopped responding while it wrote to this tensor may write to it "
                    + "again if it wakes, so the tensor cannot be used; allocate another");
        }
        return new IllegalStateException("the arena of the memory that this tensor wraps is closed");
    }

    /** Returns the memory as a segment that keeps this storage alive, and turns invalid when it is freed. */
    MemorySegment exported() {
        lock();
        try {
            return lease == null ? block.memory() : lease.export(this);
        } finally {
            unlock();
        }
    }

    String state(long from, long to) {
        lock();
        Claim writer = pendingWriter(from, to, false);
        Claim claim = writer != null ? writer : readers.overlap(from, to);
        Claim.Owner owner = claim == null ? null : claim.owner;
        RankwireException error = faults == null ? null : faults.peek(from, to);
        unlock();
        if (closed) {
            return "closed";
        }
        if (owner != null) {
            return "pending " + owner.describe();
        }
        if (error != null) {
            return "failed: " + error.getMessage();
        }
        return writer != null ? "pending receive, which has arrived" : "";
    }

    public void close() {
        lock();
        if (closed) {
            unlock();
            return;
        }
        closed = true;
        users++;
        leaveAndUnlock();
    }

    private void leaveAndUnlock() {
        boolean last = --users == 0 && closed;
        unlock();
        if (last && lease != null) {
            lease.end();
        }
    }
}
