package io.rankwire.internal.trace;

import io.rankwire.internal.diagnose.Warnings;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import jdk.jfr.FlightRecorder;
import org.jspecify.annotations.Nullable;

/**
 * Notices JFR recordings. Registering an event loads hundreds of classes, so that waits until somebody else has started
 * the recorder, and nothing of {@code jdk.jfr} is touched in a runtime without it. Thread-safe.
 */
public final class FlightRecording {
    /** The recorder sets this once it writes to disk, so start-up can see it without loading a class. */
    private static final String REPOSITORY_PROPERTY = "jdk.jfr.repository";

    /** A recording in memory shows only to those who ask the recorder, which waits until start-up is over. */
    private static final long ASK_FROM_NANOS = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);

    private static final boolean INSTALLED =
            ModuleLayer.boot().findModule("jdk.jfr").isPresent();

    private static final AtomicBoolean REGISTERING = new AtomicBoolean();
    private static volatile @Nullable BooleanSupplier wanted;

    private FlightRecording() {}

    /** Registers the event now if the recorder has started, so that it misses no operation. */
    public static void joinIfStarted() {
        if (wanted == null && hasRecorderStarted()) {
            register();
        }
    }

    /** Returns whether a recording wants operations. It never takes long, so a lock may be held. */
    public static boolean isOn() {
        BooleanSupplier registered = wanted;
        if (registered != null) {
            return registered.getAsBoolean();
        }
        if (hasRecorderStarted() && REGISTERING.compareAndSet(false, true)) {
            Thread.ofPlatform().name("rankwire-jfr").daemon().start(FlightRecording::register);
        }
        return false;
    }

    /** Starts an event, while {@link #isOn}, and returns what ends it. */
    public static Consumer<Activity> begin() {
        return OperationEvent.start();
    }

    private static boolean hasRecorderStarted() {
        return INSTALLED
                && (System.getProperty(REPOSITORY_PROPERTY) != null || System.nanoTime() - ASK_FROM_NANOS >= 0)
                && FlightRecorder.isInitialized();
    }

    private static void register() {
        try {
            wanted = OperationEvent.register();
        } catch (RuntimeException | LinkageError | InternalError e) {
            wanted = () -> false;
            Warnings.log("operations will be missing from flight recordings: " + e);
        }
    }
}
