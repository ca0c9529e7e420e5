package io.rankwire;

/** The awaited receive was cancelled, by {@code cancel()} or because its group was closed. */
public final class RequestCancelledException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public RequestCancelledException(String message) {
        super(message);
    }
}
