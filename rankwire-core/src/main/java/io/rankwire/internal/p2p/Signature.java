package io.rankwire.internal.p2p;

/** A collective call as the program made it. It holds no tensor, so it may be kept. */
public interface Signature {
    int NO_ROOT = -1;

    /** Returns the name of the blocking call, such as {@code allReduce}. */
    String method();

    /** Returns the arguments as a report shows them. */
    default String arguments() {
        return "";
    }

    /** Returns a rank of the group, or {@link #NO_ROOT}. */
    default int root() {
        return NO_ROOT;
    }

    /** Returns what its number counts. */
    default String series() {
        return "collective";
    }
}
