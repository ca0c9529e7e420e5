package io.rankwire;

/** Two sides of an operation disagree, for instance on dtype or shape. The group works on. */
public final class MismatchException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public MismatchException(String message) {
        super(message);
    }
}
