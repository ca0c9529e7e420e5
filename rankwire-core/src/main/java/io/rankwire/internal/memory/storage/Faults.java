package io.rankwire.internal.memory.storage;

import io.rankwire.internal.error.Failure;
import org.jspecify.annotations.Nullable;

/** The errors that failed receives left in a storage's bytes. Guarded by the storage's lock. */
final class Faults {
    private static final class Fault extends Range<Fault> {
        final Claim claim;
        final Failure error;

        /** The bytes are partly new, so they stay unreadable until overwritten. Otherwise one report is enough. */
        final boolean torn;

        Fault(long from, long to, Claim claim, Failure error, boolean torn) {
            super(from, to);
            this.claim = claim;
            this.error = error;
            this.torn = torn;
        }
    }

    private final RangeTree<Fault> faults = new RangeTree<>();

    boolean isEmpty() {
        return faults.isEmpty();
    }

    void add(Claim claim, Failure error, boolean torn) {
        if (torn) {
            clear(claim.from, claim.to);
        } else {
            dropReported(claim.from, claim.to);
        }
        faults.add(new Fault(claim.from, claim.to, claim, error, torn));
    }

    /** Returns the error that touching these bytes throws, which counts as reporting it. */
    @Nullable
    Failure report(long from, long to, boolean evenIfReported) {
        dropReported(from, to);
        for (Fault fault : faults.overlaps(from, to)) {
            if (evenIfReported || !fault.claim.reported) {
                fault.claim.reported = true;
                return fault.error;
            }
        }
        return null;
    }

    @Nullable
    Failure peek(long from, long to) {
        dropReported(from, to);
        Fault fault = faults.overlap(from, to);
        return fault == null ? null : fault.error;
    }

    void clear(long from, long to) {
        for (Fault fault : faults.overlaps(from, to)) {
            faults.remove(fault);
            if (fault.from < from) {
                faults.add(new Fault(fault.from, from, fault.claim, fault.error, fault.torn));
            }
            if (to < fault.to) {
                faults.add(new Fault(to, fault.to, fault.claim, fault.error, fault.torn));
            }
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
