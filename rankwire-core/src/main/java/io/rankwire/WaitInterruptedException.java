package io.rankwire;

/** A waiting thread was interrupted. Its interrupt flag is still set. */
public final class WaitInterruptedException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public WaitInterruptedException(String message) {
        super(message);
    }
}
