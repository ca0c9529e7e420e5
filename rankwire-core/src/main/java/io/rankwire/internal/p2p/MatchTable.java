package io.rankwire.internal.p2p;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Queues of items by group, source and tag, with constant-time removal from anywhere. The entries are the hash table's
 * own nodes, so an item costs one small object and a lookup none.
 */
public final class MatchTable<T> {
    private static final int MIN_BUCKETS = 16;

    /** A larger table is given up once it is empty, since {@link #forEach} has to walk all of it. */
    private static final int MAX_IDLE_BUCKETS = 16_384;

    /** An item's place in its key's queue, which is circular. Only the oldest entry of a key is in a bucket's chain. */
    public static final class Entry<T> {
        final T item;
        final long context;
        final long address;
        Entry<T> next = this;
        Entry<T> previous = this;

        @Nullable
        Entry<T> chain;

        /** The same item's entry under another key; for the table's user. */
        @Nullable
        Entry<T> sibling;

        Entry(T item, long context, long address) {
            this.item = item;
            this.context = context;
            this.address = address;
        }
    }

    private @Nullable Entry<T>[] buckets = newBuckets(MIN_BUCKETS);
    private int keys;

    boolean isEmpty() {
        return keys == 0;
    }

    public Entry<T> add(long context, int source, int tag, T item) {
        Entry<T> entry = new Entry<>(item, context, address(source, tag));
        int index = index(context, entry.address);
        Entry<T> oldest = find(index, context, entry.address);
        if (oldest != null) {
            entry.next = oldest;
            entry.previous = oldest.previous;
            oldest.previous.next = entry;
            oldest.previous = entry;
        } else {
            entry.chain = buckets[index];
            buckets[index] = entry;
            if (++keys > buckets.length) {
                grow();
            }
        }
        return entry;
    }

    public @Nullable T oldest(long context, int source, int tag) {
        if (keys == 0) {
            return null;
        }
        long address = address(source, tag);
        Entry<T> entry = find(index(context, address), context, address);
        return entry == null ? null : entry.item;
    }

    @SuppressWarnings("ReferenceEquality")
    public void remove(Entry<T> entry) {
        int index = index(entry.context, entry.address);
        Entry<T> before = null;
        Entry<T> at = buckets[index];
        while (at != null && at != entry) {
            before = at;
            at = at.chain;
        }
        Entry<T> replacement = entry.chain;
        if (entry.next == entry) {
            keys--;
        } else {
            entry.next.previous = entry.previous;
            entry.previous.next = entry.next;
            if (at == null) {
                return;
            }
            replacement = entry.next;
            replacement.chain = entry.chain;
        }
        if (before == null) {
            buckets[index] = replacement;
        } else {
            before.chain = replacement;
        }
        if (keys == 0 && buckets.length > MAX_IDLE_BUCKETS) {
            buckets = newBuckets(MIN_BUCKETS);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    public void forEach(Consumer<T> action) {
        for (Entry<T> first : buckets) {
            for (Entry<T> oldest = first; oldest != null; oldest = oldest.chain) {
                Entry<T> entry = oldest;
                do {
                    action.accept(entry.item);
                    entry = entry.next;
                } while (entry != oldest);
            }
        }
    }

    private @Nullable Entry<T> find(int index, long context, long address) {
        Entry<T> entry = buckets[index];
        while (entry != null && (entry.address != address || entry.context != context)) {
            entry = entry.chain;
        }
        return entry;
    }

    private void grow() {
        @Nullable Entry<T>[] old = buckets;
        buckets = newBuckets(4 * old.length);
        for (Entry<T> first : old) {
            for (Entry<T> entry = first; entry != null; ) {
                Entry<T> rest = entry.chain;
                int index = index(entry.context, entry.address);
                entry.chain = buckets[index];
                buckets[index] = entry;
                entry = rest;
            }
        }
    }

    private static long address(int source, int tag) {
        return Integer.toUnsignedLong(source) << 32 | Integer.toUnsignedLong(tag);
    }

    /** Fibonacci hashing: the top bits of the product depend on every bit of the key. */
    private int index(long context, long address) {
        return (int) (((context + address) * 0x9E3779B97F4A7C15L) >>> Long.numberOfLeadingZeros(buckets.length - 1));
    }

    @SuppressWarnings("unchecked")
    private static <T> @Nullable Entry<T>[] newBuckets(int length) {
        return (Entry<T>[]) new Entry<?>[length];
    }
}
