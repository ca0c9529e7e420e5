package io.rankwire.internal.store;

/** The stores' log. The logger is looked up for each message, so a run without one never pays to start logging. */
final class Log {
    private Log() {}

    static void warn(String message) {
        System.getLogger("io.rankwire.store").log(System.Logger.Level.WARNING, message);
    }
}
