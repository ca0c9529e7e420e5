package io.rankwire;

/** Ranks wait on each other and none can go on. The message shows each blocked call. */
public final class DeadlockException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public DeadlockException(String message) {
        super(message);
    }
}
