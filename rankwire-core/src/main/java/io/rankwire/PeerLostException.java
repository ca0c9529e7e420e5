package io.rankwire;

/** An operation needs a rank that has closed, aborted, died or fallen silent. The message says which and how. */
public final class PeerLostException extends RankwireException {
    private static final long serialVersionUID = 1L;

    /** The lost rank. */
    private final int rank;

    /** Creates an exception about the given rank. */
    public PeerLostException(int rank, String message) {
        super(message);
        this.rank = rank;
    }

    /**
     * Returns the lost rank, as a rank of the group that the failed call was made on. If that group has lost nobody, it is
     * the member that has left the call for {@link ProcessGroup#repair}.
     */
    public int rank() {
        return rank;
    }
}
