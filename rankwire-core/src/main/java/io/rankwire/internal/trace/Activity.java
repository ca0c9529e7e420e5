package io.rankwire.internal.trace;

/**
 * What is recorded of one operation. Times are {@link System#nanoTime}, which all processes of a host share.
 *
 * @param world tells the worlds of a job apart
 * @param call the operation as reports show it, such as {@code recv(float32[4], src=1, tag=0)}
 * @param site the program's file and line, or empty
 * @param error the simple name of the exception that it ended with, or empty
 */
public record Activity(
        long world,
        int rank,
        Kind kind,
        String call,
        String site,
        long startNanos,
        long endNanos,
        Message message,
        String error) {
    /** The end of an operation that has none yet. */
    public static final long UNFINISHED = Long.MIN_VALUE;

    /** What sort of operation it is. */
    public enum Kind {
        SEND,
        RECEIVE,
        PROBE,
        COLLECTIVE
    }

    /**
     * The message of a point-to-point operation.
     *
     * @param peer the other end's world rank; like the tag, -1 for a wildcard that has not matched
     * @param sequence its number among the messages from its sender to its receiver, or 0 if none has travelled
     */
    public record Message(int peer, int tag, long bytes, long sequence) {
        public static final Message NONE = new Message(-1, -1, 0, 0);
    }

    /** Returns the method's name, such as {@code irecv} or {@code allReduce}. */
    public String name() {
        int end = call.indexOf('(');
        return end < 0 ? call : call.substring(0, end);
    }
}
