package io.rankwire;

import io.rankwire.internal.diagnose.CallSites;
import io.rankwire.internal.error.Failure;
import java.util.function.Supplier;

/** Turns the library's failures into the API's exceptions. Each public method that can fail passes its failure here. */
final class Exceptions {
    private Exceptions() {}

    /** Returns an exception whose stack trace starts at the call that the program made. */
    static RankwireException of(Failure failure) {
        String message = failure.getMessage();
        Throwable cause = failure.getCause() instanceof Failure earlier ? of(earlier) : failure.getCause();
        RankwireException exception = switch (failure) {
            case Failure.PeerLost lost -> new PeerLostException(lost.rank(), message);
            case Failure.Mismatch _ -> new MismatchException(message);
            case Failure.Deadlock _ -> new DeadlockException(message);
            case Failure.Timeout _ -> new WaitTimeoutException(message);
            case Failure.Interrupted _ -> new WaitInterruptedException(message);
            case Failure.Cancelled _ -> new RequestCancelledException(message);
            case Failure.InUse _ -> new TensorInUseException(message);
            default -> new RankwireException(message, cause);
        };
        for (Throwable other : failure.getSuppressed()) {
            exception.addSuppressed(other instanceof Failure also ? of(also) : other);
        }
        exception.setStackTrace(CallSites.fromEntry(exception.getStackTrace()));
        return exception;
    }

    /** Makes a call that is not on the path of a message. */
    static <T> T get(Supplier<T> call) {
        try {
            return call.get();
        } catch (Failure failure) {
            throw of(failure);
        }
    }

    static void run(Runnable call) {
        try {
            call.run();
        } catch (Failure failure) {
            throw of(failure);
        }
    }
}
