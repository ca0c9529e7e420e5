package io.rankwire.cli.launch.job;

/** A job cannot start. The message names the value at fault and the fix, and is shown without a stack trace. */
public final class LaunchException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public LaunchException(String message) {
        super(message);
    }

    public LaunchException(String message, Throwable cause) {
        super(message, cause);
    }
}
