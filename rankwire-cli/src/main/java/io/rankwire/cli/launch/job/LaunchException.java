package io.rankwire.cli.launch.job;

import java.util.function.Supplier;

/** A job cannot start. The message names the value at fault and the fix, and is shown without a stack trace. */
public final class LaunchException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public LaunchException(String message) {
        super(message);
    }

    public LaunchException(String message, Throwable cause) {
        super(message, cause);
    }

    /** Reads a value in the library's way, and turns its complaint about a malformed one into this exception. */
    public static <T> T reading(Supplier<T> value) {
        try {
            return value.get();
        } catch (IllegalArgumentException e) {
            throw new LaunchException(String.valueOf(e.getMessage()), e);
        }
    }
}
