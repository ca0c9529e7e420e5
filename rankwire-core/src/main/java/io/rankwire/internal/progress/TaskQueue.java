package io.rankwire.internal.progress;

import io.rankwire.internal.jit.NotInlined;
import java.util.ArrayDeque;

/** The tasks that have steps left. They take turns, and a turn is long enough for most to finish in the order they came. */
final class TaskQueue {
    private static final int STEPS_PER_TURN = 16;
    private static final int MAX_STALLED_PER_STEP = 4;

    private final ArrayDeque<Task> urgent = new ArrayDeque<>();
    private final ArrayDeque<Task> tasks = new ArrayDeque<>();
    private int stepsInTurn;

    void add(Task task) {
        tasks.addLast(task);
    }

    void addUrgent(Task task) {
        urgent.addLast(task);
    }

    boolean isEmpty() {
        return urgent.isEmpty() && tasks.isEmpty();
    }

    /** Runs one step, and returns false if none could be taken. */
    @NotInlined
    boolean step() {
        Task first = urgent.pollFirst();
        if (first == null) {
            return stepInTurn();
        }
        if (first.step() != Task.Step.DONE) {
            tasks.addLast(first);
        }
        return true;
    }

    private boolean stepInTurn() {
        for (int tries = Math.min(tasks.size(), MAX_STALLED_PER_STEP); tries > 0; tries--) {
            Task task = tasks.removeFirst();
            Task.Step step = task.step();
            if (step == Task.Step.WORKED && ++stepsInTurn < STEPS_PER_TURN) {
                tasks.addFirst(task);
                return true;
            }
            stepsInTurn = 0;
            if (step != Task.Step.DONE) {
                tasks.addLast(task);
            }
            if (step != Task.Step.STALLED) {
                return true;
            }
        }
        return false;
    }
}
