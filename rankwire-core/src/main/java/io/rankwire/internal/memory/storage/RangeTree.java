package io.rankwire.internal.memory.storage;

import io.rankwire.internal.memory.Hashing;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Byte ranges, none empty, that may overlap. A treap ordered by start, so each call takes logarithmic time however many
 * are pending. Not thread-safe.
 */
final class RangeTree<T extends Range<T>> {
    private @Nullable T root;
    private long serials;

    boolean isEmpty() {
        return root == null;
    }

    void add(T range) {
        range.serial = ++serials;
        range.reach = range.to;
        root = root == null ? range : insert(root, range);
    }

    /** Removes a range that is in the tree. */
    void remove(T range) {
        root = delete(root, range);
        range.left = null;
        range.right = null;
    }

    /** Returns any range that shares a byte with the given one. */
    @Nullable
    T overlap(long from, long to) {
        T node = from < to ? root : null;
        while (node != null && !(node.from < to && from < node.to)) {
            node = node.left != null && node.left.reach > from ? node.left : node.right;
        }
        return node;
    }

    /** Like {@link #overlap(long, long)}, but minds the gaps on both sides. */
    @Nullable
    T exactOverlap(long from, long to, @Nullable Footprint footprint) {
        T found = overlap(from, to);
        return found == null || (footprint == null && found.footprint == null)
                ? found
                : searchExactly(from, to, footprint);
    }

    private @Nullable T searchExactly(long from, long to, @Nullable Footprint footprint) {
        return search(
                root, from, to, range -> Footprint.overlap(range.from, range.to, range.footprint, from, to, footprint));
    }

    /** Returns any range that shares a byte with the given one, and passes a test. */
    @Nullable
    T overlap(long from, long to, Predicate<T> test) {
        return search(root, from, to, test);
    }

    private @Nullable T search(@Nullable T node, long from, long to, Predicate<T> test) {
        if (node == null || node.reach <= from) {
            return null;
        }
        if (node.from < to && from < node.to && test.test(node)) {
            return node;
        }
        T found = search(node.left, from, to, test);
        return found != null || node.from >= to ? found : search(node.right, from, to, test);
    }

    List<T> overlaps(long from, long to) {
        List<T> found = new ArrayList<>();
        if (from < to) {
            collect(root, from, to, found);
        }
        return found;
    }

    private void collect(@Nullable T node, long from, long to, List<T> found) {
        if (node == null || node.reach <= from) {
            return;
        }
        collect(node.left, from, to, found);
        if (node.from < to) {
            if (from < node.to) {
                found.add(node);
            }
            collect(node.right, from, to, found);
        }
    }

    private T insert(@Nullable T node, T range) {
        if (node == null) {
            return range;
        }
        T child;
        if (precedes(range, node)) {
            child = insert(node.left, range);
            node.left = child;
            if (outranks(child, node)) {
                node.left = child.right;
                child.right = measured(node);
                return measured(child);
            }
        } else {
            child = insert(node.right, range);
            node.right = child;
            if (outranks(child, node)) {
                node.right = child.left;
                child.left = measured(node);
                return measured(child);
            }
        }
        return measured(node);
    }

    @SuppressWarnings("ReferenceEquality")
    private @Nullable T delete(@Nullable T node, T range) {
        if (node == null) {
            throw new IllegalStateException("a range was released twice");
        }
        if (node == range) {
            return join(node.left, node.right);
        }
        if (precedes(range, node)) {
            node.left = delete(node.left, range);
        } else {
            node.right = delete(node.right, range);
        }
        return measured(node);
    }

    private @Nullable T join(@Nullable T low, @Nullable T high) {
        if (low == null || high == null) {
            return low == null ? high : low;
        }
        if (outranks(low, high)) {
            low.right = join(low.right, high);
            return measured(low);
        }
        high.left = join(low, high.left);
        return measured(high);
    }

    private T measured(T node) {
        long below = Math.max(node.left == null ? 0 : node.left.reach, node.right == null ? 0 : node.right.reach);
        node.reach = Math.max(node.to, below);
        return node;
    }

    private boolean precedes(T a, T b) {
        return a.from != b.from ? a.from < b.from : a.serial < b.serial;
    }

    private boolean outranks(T a, T b) {
        return Hashing.mix(a.serial) > Hashing.mix(b.serial);
    }
}
