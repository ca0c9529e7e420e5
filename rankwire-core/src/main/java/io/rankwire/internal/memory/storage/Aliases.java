package io.rankwire.internal.memory.storage;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.SpinLock;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The claims on memory that more than one {@link Storage} may cover, filed by where that memory lies. That is all wrapped
 * memory, and an allocated tensor once the program has wrapped its segment or its device pointer.
 *
 * <p>Native and device memory go by their addresses. An array has none, so it gets a stretch of numbers above all
 * addresses, picked by its identity hash. A read-only segment hides its array, so those share one stretch, and are
 * compared with all arrays. Each candidate is then checked for a real overlap.
 *
 * <p>A storage may hold its own lock when it calls this class, which takes no other.
 */
final class Aliases {
    private static final long HIDDEN_ARRAYS = 1L << 62;
    /** The largest array is a {@code long[]} of 16 GiB. */
    private static final int ARRAY_BITS = 34;

    private static final int ARRAY_STRETCHES = 1 << 27;
    private static final int MIN_SWEEP_SIZE = 1024;

    /** A claim's place in the index. */
    static final class Entry extends Range<Entry> {
        private @Nullable Claim pending;
        /** A receive that the program has dropped must not keep its memory from being collected. */
        private @Nullable WeakReference<Claim> ended;

        private Entry() {
            super(0, 0);
        }

        private @Nullable Claim claim() {
            return ended == null ? pending : ended.get();
        }
    }

    /** Entries in a tree for native memory, one for hidden arrays, and many for the other arrays, so that few share one. */
    private static final class Trees {
        private static final int ARRAY_TREES = 512;

        final RangeTree<Entry> addressed = new RangeTree<>();
        final RangeTree<Entry> hidden = new RangeTree<>();
        final List<RangeTree<Entry>> arrays = new ArrayList<>(ARRAY_TREES);

        Trees() {
            for (int i = 0; i < ARRAY_TREES; i++) {
                arrays.add(new RangeTree<>());
            }
        }

        RangeTree<Entry> at(long place) {
            long stretch = (place - HIDDEN_ARRAYS) >> ARRAY_BITS;
            return stretch < 0 ? addressed : stretch == 0 ? hidden : arrays.get((int) stretch & (ARRAY_TREES - 1));
        }

        /** Returns true only if nothing is filed on a storage's memory. It needs no lock. */
        boolean lack(Storage storage) {
            if (size == 0) {
                return true;
            }
            long origin = storage.origin();
            return at(origin).isEmpty() && (origin < HIDDEN_ARRAYS || (hidden.isEmpty() && !storage.isReadOnly()));
        }
    }

    private static final SpinLock LOCK = new SpinLock();
    private static final Trees READERS = new Trees();
    private static final Trees WRITERS = new Trees();
    /** The allocated storages whose addresses the program has been given. */
    private static final TreeMap<Long, WeakReference<Storage>> EXPORTED = new TreeMap<>();

    /** Read without the lock too: a program orders its own calls, so it never misses a claim that matters to it. */
    private static int size;

    private static int sweepSize = MIN_SWEEP_SIZE;

    private Aliases() {}

    /** Returns where a block's first byte is filed. */
    static long origin(Block block) {
        MemorySegment memory = block.memory();
        if (block.isOnDevice() || memory.isNative()) {
            return block.address();
        }
        Object array = memory.heapBase().orElse(null);
        long stretch = array == null ? 0 : 1 + System.identityHashCode(array) % ARRAY_STRETCHES;
        return HIDDEN_ARRAYS + (stretch << ARRAY_BITS) + memory.address();
    }

    static void export(Storage storage) {
        LOCK.lock();
        try {
            EXPORTED.put(storage.block().address(), new WeakReference<>(storage));
        } finally {
            LOCK.unlock();
        }
    }

    static void unexport(Block block) {
        LOCK.lock();
        EXPORTED.remove(block.address());
        LOCK.unlock();
    }

    /** Returns the allocated storage that holds an address, if the program can know that address. */
    static @Nullable Storage exporterOf(long address) {
        LOCK.lock();
        try {
            Map.Entry<Long, WeakReference<Storage>> below = EXPORTED.floorEntry(address);
            Storage storage = below == null ? null : below.getValue().get();
            return storage != null
                            && address - storage.block().address()
                                    < storage.block().capacity()
                    ? storage
                    : null;
        } finally {
            LOCK.unlock();
        }
    }

    /** Files a claim, unless another storage has a pending receive there, which it then returns. */
    @NotInlined
    static @Nullable Claim admit(Claim claim, boolean seeing) {
        LOCK.lock();
        try {
            Claim writer = findWriter(claim.storage, claim.from, claim.to, claim.footprint, seeing);
            if (writer == null) {
                file(claim);
            }
            return writer;
        } finally {
            LOCK.unlock();
        }
    }

    /** Files a claim that holds already. */
    static void add(Claim claim) {
        LOCK.lock();
        try {
            file(claim);
            if (claim.owner == null) {
                onEnded(claim);
            }
        } finally {
            LOCK.unlock();
        }
    }

    private static void file(Claim claim) {
        if (size >= sweepSize) {
            sweep();
        }
        long origin = claim.storage.origin();
        Entry entry = claim.spareAlias != null ? claim.spareAlias : new Entry();
        claim.spareAlias = claim.blocking ? entry : null;
        entry.from = origin + claim.from;
        entry.to = origin + claim.to;
        entry.pending = claim;
        claim.alias = entry;
        (claim.writes ? WRITERS : READERS).at(entry.from).add(entry);
        size++;
    }

    private static void sweep() {
        List<Entry> entries = WRITERS.addressed.overlaps(Long.MIN_VALUE, Long.MAX_VALUE);
        WRITERS.arrays.forEach(tree -> entries.addAll(tree.overlaps(Long.MIN_VALUE, Long.MAX_VALUE)));
        for (Entry entry : entries) {
            Claim claim = entry.claim();
            if (claim == null) {
                WRITERS.at(entry.from).remove(entry);
                size--;
            } else if (entry.pending == null && (claim.isSettled() || !claim.storage.isUsable())) {
                remove(claim);
            }
        }
        sweepSize = Math.max(MIN_SWEEP_SIZE, 2 * size);
    }

    private static void remove(Claim claim) {
        Entry entry = claim.alias;
        if (entry != null) {
            (claim.writes ? WRITERS : READERS).at(entry.from).remove(entry);
            claim.alias = null;
            size--;
        }
    }

    /** Notes the end of a claim's operation, before the claim lets go of its owner. */
    @NotInlined
    static void end(Claim claim) {
        LOCK.lock();
        try {
            onEnded(claim);
        } finally {
            LOCK.unlock();
        }
    }

    private static void onEnded(Claim claim) {
        Entry entry = claim.alias;
        if (!claim.writes || claim.blocking || claim.isSettled()) {
            remove(claim);
        } else if (entry != null) {
            entry.pending = null;
            entry.ended = new WeakReference<>(claim);
        }
    }

    /** Drops a receive's claim if the program now knows all about its end. */
    static void onSeen(Claim claim) {
        LOCK.lock();
        if (claim.alias != null && claim.alias.pending == null && claim.isSettled()) {
            remove(claim);
        }
        LOCK.unlock();
    }

    /** Returns a receive into a range by way of another storage, which is pending or which the program has not seen end. */
    static @Nullable Claim writer(Storage storage, long from, long to, @Nullable Footprint footprint, boolean seeing) {
        if (WRITERS.lack(storage)) {
            return null;
        }
        LOCK.lock();
        try {
            return findWriter(storage, from, to, footprint, seeing);
        } finally {
            LOCK.unlock();
        }
    }

    private static @Nullable Claim findWriter(
            Storage storage, long from, long to, @Nullable Footprint footprint, boolean seeing) {
        while (true) {
            Claim writer = find(WRITERS, storage, from, to, footprint, claim -> !claim.seen || isPending(claim));
            if (writer == null || isPending(writer) || !seeing) {
                return writer;
            }
            writer.seen = true;
            if (writer.isSettled()) {
                remove(writer);
            }
        }
    }

    private static boolean isPending(Claim claim) {
        return claim.alias != null && claim.alias.pending != null;
    }

    /** Returns a pending send of a range by way of another storage. */
    static @Nullable Claim reader(Storage storage, long from, long to, @Nullable Footprint footprint) {
        return findLocked(READERS, storage, from, to, footprint, _ -> true);
    }

    /** Returns a failed receive into a range by way of another storage, whose error the program has not been given. */
    static @Nullable Claim unreportedFailure(Storage storage, long from, long to, @Nullable Footprint footprint) {
        return findLocked(WRITERS, storage, from, to, footprint, claim -> claim.error != null && !claim.reported);
    }

    /** Throws the error of an {@link #unreportedFailure}. */
    static void throwUnreported(Storage storage, long from, long to, @Nullable Footprint footprint) {
        Claim failed = unreportedFailure(storage, from, to, footprint);
        Failure error = failed == null ? null : failed.error;
        if (failed != null && error != null) {
            failed.markReported();
            failed.markSeen();
            throw error;
        }
    }

    private static @Nullable Claim findLocked(
            Trees trees, Storage storage, long from, long to, @Nullable Footprint footprint, Predicate<Claim> test) {
        if (trees.lack(storage)) {
            return null;
        }
        LOCK.lock();
        try {
            return find(trees, storage, from, to, footprint, test);
        } finally {
            LOCK.unlock();
        }
    }

    private static @Nullable Claim find(
            Trees trees, Storage storage, long from, long to, @Nullable Footprint footprint, Predicate<Claim> test) {
        if (trees.lack(storage) || from >= to) {
            return null;
        }
        Predicate<Entry> wanted = entry -> {
            Claim claim = entry.claim();
            return claim != null && overlaps(claim, storage, from, to, footprint) && test.test(claim);
        };
        long origin = storage.origin();
        Entry found = trees.at(origin).overlap(origin + from, origin + to, wanted);
        if (origin >= HIDDEN_ARRAYS && storage.isReadOnly()) {
            for (int i = 0; found == null && i < trees.arrays.size(); i++) {
                found = trees.arrays.get(i).overlap(HIDDEN_ARRAYS, Long.MAX_VALUE, wanted);
            }
        } else if (origin >= HIDDEN_ARRAYS && found == null) {
            long hidden = HIDDEN_ARRAYS + storage.block().memory().address();
            found = trees.hidden.overlap(hidden + from, hidden + to, wanted);
        }
        Claim claim = found == null ? null : found.claim();
        if (claim != null) {
            claim.isKnownToOthers = true;
        }
        return claim;
    }

    /** Memory that has been freed is not the same as what has its address now. */
    private static boolean overlaps(Claim claim, Storage storage, long from, long to, @Nullable Footprint footprint) {
        MemorySegment theirs = claim.storage.block().memory();
        if (claim.storage.equals(storage)
                || !(isPending(claim) ? theirs.scope().isAlive() : claim.storage.isUsable())) {
            return false;
        }
        boolean boundsOverlap = theirs.isNative()
                || theirs.asSlice(claim.from, claim.to - claim.from)
                        .asOverlappingSlice(storage.block().memory().asSlice(from, to - from))
                        .isPresent();
        long shift = storage.block().address() - claim.storage.block().address();
        return boundsOverlap
                && Footprint.overlap(claim.from, claim.to, claim.footprint, from + shift, to + shift, footprint);
    }
}
