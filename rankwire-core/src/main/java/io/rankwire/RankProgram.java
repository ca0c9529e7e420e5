package io.rankwire;

/** What each rank of {@link Rankwire#runLocal} runs. */
@FunctionalInterface
public interface RankProgram {
    /** Runs one rank. Its world is closed for it when this returns. */
    void run(ProcessGroup world) throws Exception;
}
