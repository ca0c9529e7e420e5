package io.rankwire.testing;

import java.util.ArrayDeque;
import java.util.Deque;

/** Keeps workers between scenarios, because starting and warming a JVM takes longer than most of them do. */
final class WorkerPool {
    /** A job's first ranks run as users' do. Further ones are needed too rarely to repay the optimising compiler. */
    private static final int OPTIMISING_RANKS = 3;

    private static final WorkerPool OPTIMISING = new WorkerPool(true, 9);
    private static final WorkerPool OTHERS = new WorkerPool(false, 8);

    private final boolean optimises;
    private final int maxIdle;
    private final Deque<Worker> idle = new ArrayDeque<>();

    private WorkerPool(boolean optimises, int maxIdle) {
        this.optimises = optimises;
        this.maxIdle = maxIdle;
    }

    static WorkerPool forRank(int rank) {
        return rank < OPTIMISING_RANKS ? OPTIMISING : OTHERS;
    }

    synchronized Worker take() {
        for (Worker worker = idle.poll(); worker != null; worker = idle.poll()) {
            if (worker.state() == Worker.State.IDLE) {
                return worker;
            }
            worker.kill();
        }
        return Worker.start(optimises);
    }

    synchronized void giveBack(Worker worker) {
        idle.push(worker);
        if (idle.size() > maxIdle) {
            idle.removeLast().kill();
        }
    }
}
