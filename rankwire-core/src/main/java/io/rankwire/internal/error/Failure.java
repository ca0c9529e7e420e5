package io.rankwire.internal.error;

import org.jspecify.annotations.Nullable;

/**
 * Why an operation or a start-up has failed. It never reaches a program: each front end turns it into an exception of its
 * own, on the program's thread. So it needs no stack trace, and one failure can be reported to many threads.
 */
public class Failure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Whether it has ended a wait for a tensor, as opposed to being an earlier error that the tensor holds. */
    public boolean endedTensorWait;

    public Failure(String message) {
        this(message, null);
    }

    public Failure(String message, @Nullable Throwable cause) {
        super(message, cause, true, false);
    }

    @Override
    public final String getMessage() {
        return String.valueOf(super.getMessage());
    }

    @Override
    @SuppressWarnings(
            "OverrideThrowableToString") // Other errors quote it, and the class means nothing to their readers.
    public final String toString() {
        return getMessage();
    }

    /** Returns the name of the exception that a Java program gets for it, for traces. */
    public final String kind() {
        return switch (this) {
            case PeerLost _ -> "PeerLostException";
            case Mismatch _ -> "MismatchException";
            case Deadlock _ -> "DeadlockException";
            case Timeout _ -> "WaitTimeoutException";
            case Interrupted _ -> "WaitInterruptedException";
            case Cancelled _ -> "RequestCancelledException";
            case InUse _ -> "TensorInUseException";
            default -> "RankwireException";
        };
    }

    /** A rank that the operation needs has closed, aborted, died or fallen silent. */
    public static final class PeerLost extends Failure {
        private static final long serialVersionUID = 1L;

        private final int rank;

        public PeerLost(int rank, String message) {
            super(message);
            this.rank = rank;
        }

        /** Returns the lost rank, in the group of the operation. */
        public int rank() {
            return rank;
        }
    }

    /** Two sides of an operation disagree. */
    public static final class Mismatch extends Failure {
        private static final long serialVersionUID = 1L;

        public Mismatch(String message) {
            super(message);
        }
    }

    /** Ranks wait on each other. */
    public static final class Deadlock extends Failure {
        private static final long serialVersionUID = 1L;

        public Deadlock(String message) {
            super(message);
        }
    }

    /** A wait has outlasted its limit. */
    public static final class Timeout extends Failure {
        private static final long serialVersionUID = 1L;

        public Timeout(String message) {
            super(message);
        }
    }

    /** A waiting thread was interrupted, and its flag is still set. */
    public static final class Interrupted extends Failure {
        private static final long serialVersionUID = 1L;

        public Interrupted(String message) {
            super(message);
        }
    }

    /** A receive was cancelled. */
    public static final class Cancelled extends Failure {
        private static final long serialVersionUID = 1L;

        public Cancelled(String message) {
            super(message);
        }
    }

    /** The bytes have a pending receive. */
    public static final class InUse extends Failure {
        private static final long serialVersionUID = 1L;

        public InUse(String message) {
            super(message);
        }
    }
}
