package io.rankwire.internal.memory.storage;

import io.rankwire.internal.error.Failure;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The errors that failed receives left in a storage's bytes. Guarded by the storage's lock. */
final class Faults {
    /** The bytes of a view, by their places in the storage. */
    private record Area(long origin, Footprint footprint) {
        static Area of(long from, long to, @Nullable Footprint footprint) {
            return new Area(from, footprint != null ? footprint : Footprint.run(to - from));
        }

        @Nullable
        Area joinedTo(Area other) {
            if (other.origin < origin) {
                return other.joinedTo(this);
            }
            Footprint both = footprint.joinedTo(other.footprint, other.origin - origin);
            return both == null ? null : new Area(origin, both);
        }

        long next(long position) {
            long next = footprint.next(Math.max(0, position - origin));
            return next == Footprint.NONE ? next : origin + next;
        }

        /** Returns the position, or the end of the run if one holds it. */
        long skip(long position) {
            return position != Footprint.NONE && next(position) == position
                    ? origin + footprint.endOfRun(position - origin)
                    : position;
        }
    }

    /** The bytes of its area that lie within its range and in none of its holes. */
    private static final class Fault extends Range<Fault> {
        final Claim claim;
        final Failure error;

        /** The bytes are partly new, so they stay unreadable until overwritten. Otherwise one report is enough. */
        final boolean torn;

        final Area area;

        /** The strided views that have been overwritten since. A contiguous one splits the range instead. */
        final List<Area> holes = new ArrayList<>(0);

        Fault(long from, long to, Claim claim, Failure error, boolean torn, Area area) {
            super(from, to);
            this.claim = claim;
            this.error = error;
            this.torn = torn;
            this.area = area;
        }

        Fault part(long start, long end) {
            Fault part = new Fault(start, end, claim, error, torn, area);
            part.holes.addAll(holes);
            return part;
        }

        /** Joins it to its neighbours, or a grid that is overwritten by columns would take cubic time. */
        void addHole(Area added) {
            Area hole = added;
            for (int i = holes.size() - 1; i >= 0; i--) {
                Area joined = hole.joinedTo(holes.get(i));
                if (joined != null) {
                    hole = joined;
                    holes.remove(i);
                }
            }
            holes.add(hole);
        }

        boolean touches(Area other) {
            for (long position = Math.max(from, other.origin); position < to; ) {
                long next = other.next(area.next(position));
                for (Area hole : holes) {
                    next = hole.skip(next);
                }
                if (next == position) {
                    return true;
                }
                position = next;
            }
            return false;
        }
    }

    private final RangeTree<Fault> faults = new RangeTree<>();

    boolean isEmpty() {
        return faults.isEmpty();
    }

    void add(Claim claim, Failure error, boolean torn) {
        if (torn) {
            clear(claim.from, claim.to, claim.footprint);
        } else {
            dropReported(claim.from, claim.to);
        }
        faults.add(new Fault(claim.from, claim.to, claim, error, torn, Area.of(claim.from, claim.to, claim.footprint)));
    }

    private List<Fault> within(long from, long to, @Nullable Footprint footprint) {
        List<Fault> found = faults.overlaps(from, to);
        found.removeIf(fault -> !fault.touches(Area.of(from, to, footprint)));
        return found;
    }

    /** Returns the error that touching these bytes throws, which counts as reporting it. */
    @Nullable
    Failure report(long from, long to, @Nullable Footprint footprint, boolean evenIfReported) {
        dropReported(from, to);
        for (Fault fault : within(from, to, footprint)) {
            if (evenIfReported || !fault.claim.reported) {
                fault.claim.reported = true;
                return fault.error;
            }
        }
        return null;
    }

    @Nullable
    Failure peek(long from, long to, @Nullable Footprint footprint) {
        dropReported(from, to);
        List<Fault> found = within(from, to, footprint);
        return found.isEmpty() ? null : found.getFirst().error;
    }

    void clear(long from, long to, @Nullable Footprint footprint) {
        for (Fault fault : within(from, to, footprint)) {
            faults.remove(fault);
            if (footprint == null) {
                keep(fault.part(fault.from, from));
                keep(fault.part(to, fault.to));
            } else {
                fault.addHole(new Area(from, footprint));
                keep(fault);
            }
        }
    }

    private void keep(Fault fault) {
        if (fault.touches(fault.area)) {
            faults.add(fault);
        }
    }

    private void dropReported(long from, long to) {
        for (Fault fault : faults.overlaps(from, to)) {
            if (!fault.torn && fault.claim.reported) {
                faults.remove(fault);
            }
        }
    }
}
