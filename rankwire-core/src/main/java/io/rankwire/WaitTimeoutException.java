package io.rankwire;

/** A wait outlasted its timeout. The message says what was awaited. */
public final class WaitTimeoutException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public WaitTimeoutException(String message) {
        super(message);
    }
}
