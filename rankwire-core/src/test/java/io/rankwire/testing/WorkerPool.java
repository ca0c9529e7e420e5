package io.rankwire.testing;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Keeps workers between scenarios, because starting and warming a JVM takes longer than most of them do. */
final class WorkerPool {
    /** Rank 0 runs as users' ranks do. */
    private static final WorkerPool FIRST = new WorkerPool(List.of(), 6);

    /** The optimising compiler of the others inlines little, which saves it two thirds of its time. */
    private static final WorkerPool OTHERS =
            new WorkerPool(List.of("-XX:FreqInlineSize=35", "-XX:InlineSmallCode=500", "-XX:+UseSerialGC"), 11);

    private final List<String> options;
    private final int maxIdle;
    private final Deque<Worker> idle = new ArrayDeque<>();

    private WorkerPool(List<String> options, int maxIdle) {
        this.options = options;
        this.maxIdle = maxIdle;
    }

    static WorkerPool forRank(int rank) {
        return rank == 0 ? FIRST : OTHERS;
    }

    synchronized Worker take() {
        for (Worker worker = idle.poll(); worker != null; worker = idle.poll()) {
            if (worker.state() == Worker.State.IDLE) {
                return worker;
            }
            worker.kill();
        }
        return Worker.start(options);
    }

    synchronized void giveBack(Worker worker) {
        idle.push(worker);
        if (idle.size() > maxIdle) {
            idle.removeLast().kill();
        }
    }
}
