package io.rankwire.cli.inspect;

/** There is no one job to show. The message tells the user why. */
public final class InspectException extends Exception {
    private static final long serialVersionUID = 1L;

    InspectException(String message) {
        super(message);
    }
}
