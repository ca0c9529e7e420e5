package io.rankwire.internal.diagnose;

import java.util.List;

/**
 * What one rank is doing at one moment. All ranks in it are world ranks, and its lists are cut to a readable length.
 *
 * @param epoch changes whenever an untimed wait starts or ends
 * @param quietMillis how long the epoch has lasted
 * @param blockers the ranks that could end one of its waits
 * @param collectives those that it has called, and that have not ended
 * @param others why a {@link State#WAITING} rank may still act, such as the names of running threads, or why a rank
 *     cannot tell yet
 * @param heldCount how many messages it holds that no receive has matched; {@code held} has the oldest
 * @param peers the peers with which it has exchanged anything, or all of them for an inspection
 * @param recent its last operations, oldest first
 */
public record Snapshot(
        int rank,
        State state,
        long epoch,
        long quietMillis,
        List<Integer> blockers,
        List<Call> calls,
        List<Pending> collectives,
        List<String> others,
        long heldCount,
        List<Held> held,
        List<String> hints,
        List<Traffic> peers,
        List<String> recent) {

    /** Returns whether it may turn out to be stuck, once it has looked at its threads. */
    boolean isUndecided() {
        return state == State.RUNNING && !others.isEmpty();
    }

    /** Whether a rank can act by itself. */
    public enum State {
        /** It has no wait that only a peer can end. */
        RUNNING,
        /** It has such waits, but another thread or a callback might still send. */
        WAITING,
        /** Only its blockers can make it act again. */
        STUCK,
        /** It has sent its last message and is delivering. */
        CLOSING
    }

    /**
     * A call that waits.
     *
     * @param site the file and line in the program
     * @param collective names the collective that it waits in, the same on every rank; empty for other calls
     */
    public record Call(String text, String site, String thread, long waitedMillis, String collective) {}

    /** A collective under the name that it has on every rank, and the ranks that hold it up here. */
    public record Pending(String name, List<Integer> blockers) {}

    /** An unmatched message; the text gives its tag, tensor and group. */
    public record Held(int source, String text) {}

    /**
     * What has passed between the rank and one peer.
     *
     * @param framesSent counts only frames that can end a wait
     * @param busy whether a transfer is under way or frames are queued
     * @param departure how the peer ended, or empty
     */
    public record Traffic(
            int peer,
            String transport,
            long framesSent,
            long framesReceived,
            long bytesSent,
            long bytesReceived,
            boolean busy,
            String departure) {}
}
