package io.rankwire;

/** What a rank does when it is found in a deadlock. */
public enum DeadlockDetection {
    /** Its waits throw {@link DeadlockException}. This is the default. */
    THROW,
    /**
     * The report is logged as a warning after 10 seconds, and the waits go on. Choose this if a daemon thread that has
     * not used the world yet may send later.
     */
    WARN
}
