package io.rankwire.internal.engine;

/** Local work that the engine does in bounded steps. */
public interface Task {
    enum Step {
        WORKED,
        /** It waits for a peer, who will nudge this rank. */
        STALLED,
        DONE
    }

    Step step();
}
