package io.rankwire.internal.memory.allocation;

import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;

/** The unused parts of an address range: best fit, and neighbours merge. Not thread-safe. */
final class FreeRanges {
    static final long NONE = -1;

    private record Gap(long length, long offset) implements Comparable<Gap> {
        @Override
        public int compareTo(Gap other) {
            return length != other.length ? Long.compare(length, other.length) : Long.compare(offset, other.offset);
        }
    }

    private final TreeMap<Long, Gap> byOffset = new TreeMap<>();
    private final TreeSet<Gap> byLength = new TreeSet<>();

    FreeRanges(long length) {
        add(new Gap(length, 0));
    }

    /** Returns the offset of a range that is now in use, or {@link #NONE}. */
    long take(long length) {
        Gap gap = byLength.ceiling(new Gap(length, 0));
        if (gap == null) {
            return NONE;
        }
        remove(gap);
        if (gap.length > length) {
            add(new Gap(gap.length - length, gap.offset + length));
        }
        return gap.offset;
    }

    void give(long offset, long length) {
        long from = offset;
        long to = offset + length;
        Map.Entry<Long, Gap> before = byOffset.lowerEntry(from);
        if (before != null && before.getKey() + before.getValue().length == from) {
            from = before.getKey();
            remove(before.getValue());
        }
        Gap after = byOffset.get(to);
        if (after != null) {
            to += after.length;
            remove(after);
        }
        add(new Gap(to - from, from));
    }

    private void add(Gap gap) {
        byOffset.put(gap.offset, gap);
        byLength.add(gap);
    }

    private void remove(Gap gap) {
        byOffset.remove(gap.offset);
        byLength.remove(gap);
    }
}
