package io.rankwire.internal.bootstrap;

import io.rankwire.internal.diagnose.Snapshot;

/** What those who call a rank's port may learn of it once it runs. Any thread may ask. */
public interface RunningRank {
    Snapshot snapshot();

    /** Returns whether a peer, or this rank, has left the world. */
    boolean hasLeft(int peer);

    /** Returns whether this process is still in the job, under the number with which it joined. */
    boolean holdsRank();
}
