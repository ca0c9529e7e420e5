package io.rankwire;

/** What a rank does when it is found in a deadlock. */
public enum DeadlockDetection {
    /** Its waits throw {@link DeadlockException}, if no other thread could end them. This is the default. */
    THROW,
    /**
     * The report is logged as a warning, and the waits go on. That always happens if another thread might still send.
     */
    WARN
}
