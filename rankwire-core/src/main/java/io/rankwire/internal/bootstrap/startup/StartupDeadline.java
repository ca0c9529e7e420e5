package io.rankwire.internal.bootstrap.startup;

import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.RunningClock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The clock of one start-up: says every 10 seconds what is missing, and gives up at the timeout. */
public final class StartupDeadline {
    private static final long REMINDER_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** Strangers must not fill the log. */
    private static final int MAX_REFUSALS = 4;

    private final int rank;
    private final InitMethod method;
    private final long timeoutNanos;
    private final long startNanos = RunningClock.nanoTime();
    private long remindAtNanos = REMINDER_NANOS;
    private volatile String awaited;
    private String advice = "start every rank with the same address, or raise the timeout (RANKWIRE_TIMEOUT)";

    /** Who was turned away, and the same with the advice. Guarded by this object's monitor. */
    private final Map<String, String> refusals = new LinkedHashMap<>();

    StartupDeadline(int rank, InitMethod method, long timeoutNanos) {
        this.rank = rank;
        this.method = method;
        this.timeoutNanos = timeoutNanos;
        this.awaited = rank == 0 ? "the other ranks" : "rank 0";
    }

    /** Returns what the rank last waited for. Any thread may ask. */
    public String awaited() {
        return awaited;
    }

    /** Sets the fix that the error at the timeout names. */
    public synchronized void advise(String fix) {
        advice = fix;
    }

    public void expect(String missing) {
        awaited = missing;
    }

    /**
     * Says once, and again at the timeout, that callers were turned away. They may be the missing ranks, but they may as
     * well be strangers, so the wait goes on. Any thread may call.
     */
    public synchronized void onTurnedAway(String callers, String advice) {
        String refusal = "turned away " + callers + " (" + advice + ")";
        if (refusals.size() < MAX_REFUSALS && refusals.putIfAbsent(callers, refusal) == null) {
            Warnings.log("rank " + rank + " at " + method + " " + refusal + ", and waits on");
        }
    }

    /** Returns words to follow what is missing, which are empty unless callers were turned away. */
    public synchronized String turnedAway() {
        return refusals.isEmpty()
                ? ""
                : " (rank " + rank + " turned away " + String.join(", and ", refusals.keySet()) + ")";
    }

    private synchronized String causeOfTimeout() {
        return refusals.isEmpty() ? "; " + advice : "; it " + String.join(", and ", refusals.values());
    }

    /** PyTorch listens on every interface whatever the name, so its templates may give rank 0 this one. */
    private String loopbackHint() {
        return rank == 0 && method instanceof InitMethod.Tcp tcp && tcp.host().equals("localhost")
                ? " (at localhost, no other host can reach it; give rank 0 the address that they have)"
                : "";
    }

    public Duration elapsed() {
        return Duration.ofNanos(RunningClock.nanoTime() - startNanos);
    }

    /** Returns how long the next blocking step may take. */
    public Duration slice() {
        long untilNanos = Math.min(remindAtNanos, timeoutNanos) - (RunningClock.nanoTime() - startNanos);
        return Duration.ofNanos(Math.max(1_000_000, untilNanos));
    }

    /** Notes that the rank is still waiting for something, such as {@code ranks 2 and 3}. */
    public void check(String missing) {
        expect(missing);
        long elapsedNanos = RunningClock.nanoTime() - startNanos;
        if (elapsedNanos >= timeoutNanos) {
            throw new Failure.Timeout("rank " + rank + " gave up at " + method + " after waiting "
                    + Words.duration(timeoutNanos) + " for " + missing + loopbackHint() + causeOfTimeout());
        }
        if (elapsedNanos >= remindAtNanos) {
            Warnings.log("rank " + rank + " has been waiting " + TimeUnit.NANOSECONDS.toSeconds(elapsedNanos) + " s at "
                    + method + " for " + missing + loopbackHint() + turnedAway());
            remindAtNanos = (elapsedNanos / REMINDER_NANOS + 1) * REMINDER_NANOS;
        }
    }
}
