package io.rankwire.internal.memory.storage;

import org.jspecify.annotations.Nullable;

/**
 * The bytes that a strided view covers, counted from its first: some rows at a stride, each of which is a footprint in turn and
 * ends before the next begins. The order of the view's elements plays no part.
 *
 * @param row null for a run of {@code count} bytes
 * @param extent the distance from the first byte to just after the last
 */
record Footprint(long stride, long count, @Nullable Footprint row, long extent) {
    static final long NONE = Long.MAX_VALUE;

    static Footprint run(long bytes) {
        return new Footprint(1, bytes, null, bytes);
    }

    /** Returns this one repeated at a stride, which is no less than its extent. */
    Footprint times(long rows, long step) {
        long whole = (rows - 1) * step + extent;
        return step == stride * count
                ? new Footprint(stride, count * rows, row, whole)
                : new Footprint(step, rows, this, whole);
    }

    /** Returns both as one, if the other starts some bytes later and each of its runs continues one of these. */
    @Nullable
    Footprint joinedTo(Footprint other, long distance) {
        if (row == null || other.row == null) {
            return row == null && other.row == null && distance == extent ? run(extent + other.extent) : null;
        }
        Footprint wider = stride == other.stride && count == other.count ? row.joinedTo(other.row, distance) : null;
        return wider == null || wider.extent > stride ? null : wider.times(count, stride);
    }

    /** Returns whether two byte ranges share a byte. A range without a footprint has no gaps. */
    static boolean overlap(long aFrom, long aTo, @Nullable Footprint a, long bFrom, long bTo, @Nullable Footprint b) {
        return (a != null ? a : run(aTo - aFrom)).meets(b != null ? b : run(bTo - bFrom), bFrom - aFrom);
    }

    /** Returns whether it shares a byte with another, which starts some bytes later. */
    private boolean meets(Footprint other, long distance) {
        if (other.row != null && (row == null || other.stride > stride)) {
            return other.meets(this, -distance);
        }
        if (row == null) {
            return distance < extent && -distance < other.extent;
        }
        // At equal strides, whether row i meets the other's row j depends on i - j alone. So columns take constant
        // time.
        Footprint otherRow = other.row != null && other.stride == stride ? other.row : other;
        long otherRows = other.row != null && other.stride == stride ? other.count : 1;
        long first = Math.max(1 - otherRows, Math.floorDiv(distance - row.extent, stride) + 1);
        long last = Math.min(count - 1, Math.floorDiv(distance + otherRow.extent - 1, stride));
        for (long shift = first; shift <= last; shift++) {
            if (row.meets(otherRow, distance - shift * stride)) {
                return true;
            }
        }
        return false;
    }

    /** Returns its first byte at or after a position that is not negative, or {@link #NONE}. */
    long next(long position) {
        if (position >= extent || row == null) {
            return position >= extent ? NONE : position;
        }
        long start = position / stride * stride;
        long inRow = row.next(position - start);
        return start + (inRow == NONE ? stride : inRow);
    }

    /** Returns the end of the run that holds one of its bytes. */
    long endOfRun(long position) {
        return row == null ? extent : position / stride * stride + row.endOfRun(position % stride);
    }
}
