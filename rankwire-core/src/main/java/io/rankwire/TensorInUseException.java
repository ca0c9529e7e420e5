package io.rankwire;

/** A non-blocking call was given bytes that have a pending receive. Nothing was posted. */
public final class TensorInUseException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public TensorInUseException(String message) {
        super(message);
    }
}
