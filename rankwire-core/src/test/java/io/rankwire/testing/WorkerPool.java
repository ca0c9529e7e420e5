package io.rankwire.testing;

import java.util.ArrayDeque;
import java.util.Deque;

/** Keeps workers between scenarios, because starting and warming a JVM takes longer than most of them do. */
final class WorkerPool {
    private static final int MAX_IDLE = 16;
    private static final Deque<Worker> IDLE = new ArrayDeque<>();

    private WorkerPool() {}

    static synchronized Worker take() {
        for (Worker worker = IDLE.poll(); worker != null; worker = IDLE.poll()) {
            if (worker.state() == Worker.State.IDLE) {
                return worker;
            }
            worker.kill();
        }
        return Worker.start();
    }

    static synchronized void giveBack(Worker worker) {
        IDLE.push(worker);
        if (IDLE.size() > MAX_IDLE) {
            IDLE.removeLast().kill();
        }
    }
}
