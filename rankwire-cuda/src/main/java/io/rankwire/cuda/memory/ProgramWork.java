package io.rankwire.cuda.memory;

import io.rankwire.internal.device.DeviceFault;
import java.util.ArrayDeque;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * The work on the program's own streams that must finish before some of a GPU's memory is used. It is filed by address, so it
 * holds for every tensor that covers those bytes. This object is its own lock.
 *
 * <p>Work whose event cannot be queried may still be running. Nobody waits for it, and its memory has a {@link #fault} until a
 * query succeeds.
 */
final class ProgramWork {
    private static final class Entry {
        final long mark;
        final long from;
        final long to;
        final Context.Event end;

        @Nullable
        DeviceFault fault;

        Entry(long mark, long from, long to, Context.Event end) {
            this.mark = mark;
            this.from = from;
            this.to = to;
            this.end = end;
        }

        boolean overlaps(long otherFrom, long otherTo) {
            return Math.max(from, otherFrom) < Math.min(to, otherTo);
        }
    }

    private final Context context;

    /** By rising mark. */
    private final ArrayDeque<Entry> pending = new ArrayDeque<>();

    // Written under the lock, and read without it too.
    private volatile long lastMark;
    private volatile boolean isIdle = true;

    ProgramWork(Context context) {
        this.context = context;
    }

    /** Files all that is on a stream now. */
    void add(long stream, long from, long to) {
        if (context.isCapturing(stream)) {
            throw new IllegalArgumentException("the stream is being captured into a CUDA graph, which cannot hold"
                    + " Rankwire's transfers; make this call outside the capture");
        }
        if (from == to) {
            return;
        }
        Context.Event end = context.record(stream);
        synchronized (this) {
            // Nobody may ever ask about the earlier ones, and their events must come back.
            isOver(Long.MIN_VALUE, Long.MAX_VALUE, lastMark);
            Entry entry = new Entry(lastMark + 1, from, to, end);
            pending.addLast(entry);
            isIdle = false;
            lastMark = entry.mark;
        }
    }

    long mark() {
        return lastMark;
    }

    /** Returns whether a range has no work left to wait for, up to a mark. */
    boolean isOver(long from, long to, long mark) {
        if (isIdle) {
            return true;
        }
        synchronized (this) {
            for (Iterator<Entry> entries = pending.iterator(); entries.hasNext(); ) {
                Entry entry = entries.next();
                if (entry.mark > mark) {
                    break;
                }
                if (entry.overlaps(from, to) && !removeIfPassed(entry, entries) && entry.fault == null) {
                    return false;
                }
            }
            return true;
        }
    }

    /** Returns why it is unknown whether the work on a range has finished, if it is. */
    @Nullable
    DeviceFault fault(long from, long to) {
        if (isIdle) {
            return null;
        }
        synchronized (this) {
            for (Iterator<Entry> entries = pending.iterator(); entries.hasNext(); ) {
                Entry entry = entries.next();
                if (entry.fault != null && entry.overlaps(from, to) && !removeIfPassed(entry, entries)) {
                    return entry.fault;
                }
            }
            return null;
        }
    }

    private boolean removeIfPassed(Entry entry, Iterator<Entry> position) {
        try {
            if (!entry.end.hasPassed()) {
                return false;
            }
        } catch (DeviceFault e) {
            entry.fault = new DeviceFault("cannot tell whether the program's stream has finished: " + e.getMessage());
            return false;
        }
        entry.end.release();
        position.remove();
        isIdle = pending.isEmpty();
        return true;
    }
}
