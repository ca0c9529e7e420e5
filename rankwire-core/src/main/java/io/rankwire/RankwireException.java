package io.rankwire;

import org.jspecify.annotations.Nullable;

/**
 * A failure of communication or of start-up. A bad argument is an {@link IllegalArgumentException} instead, and use
 * after close an {@link IllegalStateException}.
 */
public class RankwireException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Creates an exception with the given message. */
    public RankwireException(String message) {
        super(message);
    }

    /** Creates an exception with the given message and cause. */
    public RankwireException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
