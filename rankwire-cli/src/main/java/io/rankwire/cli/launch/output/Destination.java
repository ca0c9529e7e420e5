package io.rankwire.cli.launch.output;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A terminal, pipe or file that several streams write to. At most one of them has an unfinished line there, which is ended
 * before another writes. Callers hold this object's monitor, also while they write.
 */
@SuppressWarnings("ReferenceEquality") // Streams have no other.
final class Destination {
    private @Nullable LineBuffer owner;
    private long reservedUntilNanos;

    boolean hasOpenLineOf(LineBuffer stream) {
        return owner == stream;
    }

    boolean isFreeFor(LineBuffer stream) {
        return owner == null || owner == stream || System.nanoTime() - reservedUntilNanos >= 0;
    }

    void awaitFreeFor(LineBuffer stream) throws InterruptedException {
        while (!isFreeFor(stream)) {
            NANOSECONDS.timedWait(this, reservedUntilNanos - System.nanoTime());
        }
    }

    /** Notes an unfinished line, and for how long others should wait for its end. */
    void openLine(LineBuffer stream, Duration reservation) {
        owner = stream;
        reservedUntilNanos = System.nanoTime() + reservation.toNanos();
    }

    /** Notes that the owner has ended its line. */
    void closeLine() {
        owner = null;
        notifyAll();
    }

    /** Ends the unfinished line, if there is one. */
    void breakLine() {
        if (owner != null) {
            owner.writeLineBreak();
            closeLine();
        }
    }
}
