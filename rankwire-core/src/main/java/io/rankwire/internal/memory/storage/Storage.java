package io.rankwire.internal.memory.storage;

import io.rankwire.internal.device.DeviceMemory;
import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.SpinLock;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import java.lang.foreign.Arena;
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

    private static final long UNKNOWN = -1;

    static final Storage NONE = own(Block.wrap(MemorySegment.NULL));

    /** It changes only in {@link #relocate}, while nothing uses it. So read it after claiming or pinning. */
    private Block block;

    private @Nullable Lease lease;
    private final boolean confined;
    private final boolean readOnly;

    private final RangeTree<Claim> readers = new RangeTree<>();
    private final RangeTree<Claim> writers = new RangeTree<>();
    private @Nullable Faults faults;

    /** Accesses and operations in progress. */
    private int users;

    private volatile boolean closed;

    /** Whether another storage may cover the same memory, so that claims are filed among the {@link Aliases} too. */
    private boolean aliased;

    private long origin = UNKNOWN;

    /** What {@link #exported} has returned for the present lease. */
    private @Nullable MemorySegment exported;

    private Storage(Block block, boolean owned) {
        this.block = block;
        this.lease = owned && (block.isShared() || block.isOnDevice()) ? new Lease(this, block) : null;
        this.confined = !owned && !block.memory().isAccessibleBy(STRANGER);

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
        return wrap(Block.wrap(memory));
    }

    private static Storage wrap(Block block) {
        Storage exporter = block.memory().isNative() ? Aliases.exporterOf(block.address()) : null;
        if (exporter != null) {
            exporter.becomeAliased();
        }
        Storage storage = new Storage(exporter == null ? block : exporter.partFor(block), false);
        storage.aliased = true;
        return storage;
    }

    /** Returns a part of its own block to stand in for a wrapped one, or else that one. */
    private Block partFor(Block wrapped) {
        // A bare address has no arena that could end it, so its owner keeps it valid and peers may reach it directly.
        boolean isBare = !wrapped.isOnDevice()
                && wrapped.memory().scope().equals(Arena.global().scope());
        return isBare && block.contains(wrapped.memory()) ? block.part(wrapped.memory()) : wrapped;
    }

    private void becomeAliased() {
        lock();
        try {
            if (!aliased) {
                aliased = true;
                readers.overlaps(0, Long.MAX_VALUE).forEach(Aliases::add);
                writers.overlaps(0, Long.MAX_VALUE).forEach(Aliases::add);
            }
        } finally {
            unlock();
        }
    }

    /** Returns where its first byte is filed among the {@link Aliases}. */
    long origin() {
        origin = origin == UNKNOWN ? Aliases.origin(block) : origin;
        return origin;
    }

    /** Allocates on a GPU. The bytes are not initialised. */
    public static Storage allocate(Gpu gpu, long bytes) {
        Allocator.collectIfDue();
        return own(DeviceBlocks.allocate(gpu, bytes));
    }

    public static Storage wrap(DeviceMemory memory) {
        return wrap(Block.wrap(memory));
    }

    public Block block() {
        return block;
    }

    /** Returns whether only one thread may touch the memory. */
    public boolean isConfined() {
        return confined;
    }

    public boolean isReadOnly() {
        return readOnly;
    }

    /**
     * Takes the lock if the host can read a region at this moment and in one piece, for a send short enough to need no claim. The caller then
     * calls {@link #unlock}.
     */
    public boolean lockIfReadable(Region region) {
        long from = region.offset();
        long to = from + region.bytes();
        lock();
        if (region.layout() == null
                && isUsable()
                && !block.isForfeited()
                && !block.isOnDevice()
                && faults == null
                && pendingWriter(from, to, null, false) == null
                && !(aliased && Aliases.unreportedFailure(this, from, to, null) != null)) {
            return true;
        }
        unlock();
        return false;
    }

    /**
     * Claims one of its regions for an operation. Sends of the same bytes that are still pending get a copy of the old values.
     *
     * @param reads whether the operation uses the present values
     */
    @NotInlined
    public Claim claim(Claim claim, Claim.Owner owner, Region region, boolean reads) {
        claim.begin(this, owner, region);
        boolean mayWait = claim.blocking;
        while (true) {
            Claim writer;
            boolean beingSent = false;
            boolean claimed;
            lock();
            try {
                checkUsable();
                writer = ownWriter(claim.from, claim.to, claim.footprint, mayWait);
                if (writer == null && !block.isForfeited()) {
                    writer = admit(claim, reads);
                    claimed = writer == null;
                    beingSent = claimed && claim.writes && pendingReader(claim.from, claim.to, claim.footprint) != null;
                } else {
                    claimed = false;
                }
            } finally {
                unlock();
            }
            if (claimed) {
                if (beingSent) {
                    detachReaders(claim);
                }
                return claim;
            }
            if (writer != null && !mayWait) {
                throw inUse(owner, writer.owner);
            }
            awaitOrRelocate(writer, owner);
        }
    }

    /** Adds a claim, unless an alias has a pending receive there, which it then returns. */
    private @Nullable Claim admit(Claim claim, boolean reads) {
        if (reads) {
            throwFault(claim.from, claim.to, claim.footprint, true);
        }
        if (claim.from < claim.to) {
            Claim writer = aliased ? Aliases.admit(claim, claim.blocking) : null;
            if (writer != null) {
                return writer;
            }
            (claim.writes ? writers : readers).add(claim);
        }
        users++;
        return null;
    }

    /** Removes what kept the program from the memory: another claim or, with none, a forfeited block. */
    private void awaitOrRelocate(@Nullable Claim obstacle, Claim.@Nullable Owner claimant) {
        Claim.Owner owner = obstacle == null ? null : obstacle.owner;
        if (owner != null) {
            owner.awaitRelease((claimant != null ? claimant : owner).timeoutNanos());
        } else if (obstacle == null) {
            relocate();
        }
    }

    /** Moves to new memory, out of the reach of a peer that froze while it wrote here. */
    private synchronized void relocate() {
        lock();
        Block old = block;
        boolean idle = users == 0;
        unlock();
        if (!old.isForfeited()) {
            return;
        }
        if (lease == null) {
            throw new Failure(
                    "a rank that stopped responding while it wrote to this tensor may write to it again if it wakes; use a new tensor");
        }
        if (!idle) {
            throw new Failure.InUse("a rank that stopped responding while it wrote to this tensor may write to it "
                    + "again if it wakes, so the tensor has to move to other memory; await its other requests first");
        }
        Block fresh = Allocator.copyOnHost(old, 0, old.memory().byteSize());
        lock();
        Lease ended = closed ? null : lease;
        if (ended != null) {
            block = fresh;
            lease = new Lease(this, fresh);
            exported = null;
            aliased = false;
            origin = UNKNOWN;
        }
        unlock();
        if (ended == null) {
            fresh.free();
        } else {
            ended.end();
        }
    }

    private void detachReaders(Claim writer) {
        try {
            while (true) {
                lock();
                Claim reader = pendingReader(writer.from, writer.to, writer.footprint);
                Claim.Owner owner = reader == null ? null : reader.owner;
                unlock();
                if (reader == null) {
                    return;
                }
                if (owner != null) {
                    owner.detach();
                }
            }
        } catch (RuntimeException | Error e) {
            writer.markSeen();
            writer.release();
            throw e;
        }
    }

    private static Failure.InUse inUse(Claim.Owner refused, Claim.@Nullable Owner blocker) {
        return new Failure.InUse(refused.describe() + " uses bytes that "
                + (blocker == null ? "an earlier receive wrote unobserved" : blocker.describe() + " is receiving into")
                + "; await that request or read the tensor first, or use another tensor");
    }

    @NotInlined
    void end(Claim claim, @Nullable Failure error, boolean wrote) {
        lock();
        claim.error = error;
        if (claim.alias != null) {
            Aliases.end(claim);
        }
        claim.owner = null;
        if (claim.from < claim.to) {
            if (!claim.writes || claim.blocking) {
                (claim.writes ? writers : readers).remove(claim);
            }
            if (error != null) {
                faults = faults == null ? new Faults() : faults;
                faults.add(claim, error, wrote);
            } else if (wrote && faults != null) {
                clearFaults(claim.from, claim.to, claim.footprint);
            }
        }
        if (claim.blocking && claim.writes && error == null && !claim.isKnownToOthers) {
            claim.storage = NONE;
        }
        leaveAndUnlock();
    }

    /** Waits until the program may touch a range, and keeps the memory until {@link #unpin}. */
    @NotInlined
    void pin(long from, long to, @Nullable Footprint footprint, boolean writes) {
        while (true) {
            Claim obstacle;
            lock();
            try {
                checkUsable();
                obstacle = pendingWriter(from, to, footprint, true);
                obstacle = obstacle == null && writes ? pendingReader(from, to, footprint) : obstacle;
                if (obstacle == null && !block.isForfeited()) {
                    if (!writes) {
                        throwFault(from, to, footprint, true);
                    }
                    users++;
                    return;
                }
            } finally {
                unlock();
            }
            awaitOrRelocate(obstacle, null);
        }
    }

    void unpin() {
        lock();
        leaveAndUnlock();
    }

    private @Nullable Claim pendingReader(long from, long to, @Nullable Footprint footprint) {
        Claim reader = readers.exactOverlap(from, to, footprint);
        return reader == null && aliased ? Aliases.reader(this, from, to, footprint) : reader;
    }

    private @Nullable Claim pendingWriter(long from, long to, @Nullable Footprint footprint, boolean seeing) {
        Claim writer = ownWriter(from, to, footprint, seeing);
        return writer == null && aliased ? Aliases.writer(this, from, to, footprint, seeing) : writer;
    }

    /** Drops the ended receives that the program has seen, or is seeing now, and returns one that remains. */
    private @Nullable Claim ownWriter(long from, long to, @Nullable Footprint footprint, boolean seeing) {
        Claim writer = writers.exactOverlap(from, to, footprint);
        while (writer != null && writer.owner == null && (seeing || writer.seen)) {
            writers.remove(writer);
            writer.markSeen();
            writer = writers.exactOverlap(from, to, footprint);
        }
        if (writer != null) {
            writer.isKnownToOthers = true;
        }
        return writer;
    }

    /** Lifts the errors of failed operations from bytes that are known to be sound. */
    public void overwritten(long from, long to) {
        overwritten(from, to, null);
    }

    void overwritten(long from, long to, @Nullable Footprint footprint) {
        // The caller's pin took the lock after the last receive into this range ended, so it sees that one's fault.
        if (faults != null) {
            lock();
            clearFaults(from, to, footprint);
            unlock();
        }
    }

    /** Throws the error of a failed receive into the range, if the program has never been given it. */
    void throwUnreported(long from, long to, @Nullable Footprint footprint) {
        lock();
        try {
            throwFault(from, to, footprint, false);
        } finally {
            unlock();
        }
    }

    private void clearFaults(long from, long to, @Nullable Footprint footprint) {
        if (faults != null) {
            faults.clear(from, to, footprint);
            faults = faults.isEmpty() ? null : faults;
        }
    }

    private void throwFault(long from, long to, @Nullable Footprint footprint, boolean evenIfReported) {
        if (faults != null) {
            Failure error = faults.report(from, to, footprint, evenIfReported);
            faults = faults.isEmpty() ? null : faults;
            if (error != null) {
                throw error;
            }
        }
        if (aliased) {
            Aliases.throwUnreported(this, from, to, footprint);
        }
    }

    boolean isUsable() {
        return !closed && block.memory().scope().isAlive();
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

        return new IllegalStateException("the arena of the memory that this tensor wraps is closed");
    }

    /** Returns the memory as a segment that keeps this storage alive, and turns invalid when it is freed. */
    MemorySegment exported() {
        lock();
        try {
            if (lease == null) {
                aliased = true;
                return block.memory();
            }
            lease.exportAddress(this);
            exported = lease.export(this);
            return exported;
        } finally {
            unlock();
        }
    }

    /** Returns what {@link #exported} has returned before, if nothing is pending on the memory or wrong with it. */
    @Nullable
    MemorySegment exportedIfIdle() {
        lock();
        boolean idle = users == 0 && !closed && !aliased && faults == null && writers.isEmpty() && !block.isForfeited();
        MemorySegment memory = idle ? exported : null;
        unlock();
        return memory;
    }

    /** Returns the address of memory on a GPU. */
    long exportedAddress() {
        lock();
        try {
            if (lease != null) {
                lease.exportAddress(this);
            }
            return block.address();
        } finally {
            unlock();
        }
    }

    String state(long from, long to, @Nullable Footprint footprint) {
        lock();
        Claim writer = pendingWriter(from, to, footprint, false);
        Claim claim = writer != null ? writer : pendingReader(from, to, footprint);
        Claim.Owner owner = claim == null ? null : claim.owner;
        Failure error = faults == null ? null : faults.peek(from, to, footprint);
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
        Lease ended = --users == 0 && closed ? lease : null;
        unlock();
        if (ended != null) {
            ended.end();
        }
    }
}
