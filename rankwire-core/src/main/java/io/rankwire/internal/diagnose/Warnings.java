package io.rankwire.internal.diagnose;

/** Logs warnings through {@link System.Logger}, under the name {@code io.rankwire}. */
public final class Warnings {
    private Warnings() {}

    public static void log(String message) {
        if (isJvmExiting()) {
            // The logging framework has a shutdown hook of its own, and may have closed its handlers already.
            System.err.println("WARNING: " + message);
        } else {
            System.getLogger("io.rankwire").log(System.Logger.Level.WARNING, message);
        }
    }

    private static boolean isJvmExiting() {
        try {
            Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
            return false;
        } catch (IllegalStateException exiting) {
            return true;
        }
    }
}
