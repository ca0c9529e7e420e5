package io.rankwire.internal.progress;

/** Local work that is done in bounded steps, under the engine's lock. */
public interface Task {
    /** The most bytes that a step should copy. */
    long STEP_BYTES = 256 << 10;

    enum Step {
        WORKED,
        /** It has done a whole turn's work in one step. */
        WORKED_LONG,
        /** It waits for time to pass, or for a peer that will wake this rank. */
        STALLED,
        DONE
    }

    Step step();
}
