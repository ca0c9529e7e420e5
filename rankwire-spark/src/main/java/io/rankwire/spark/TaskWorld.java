package io.rankwire.spark;

import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import java.io.IOException;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.TaskFailureListener;
import org.apache.spark.util.TaskInterruptListener;
import org.jspecify.annotations.Nullable;

/** Ties a world's life to its task's. Spark reports a kill on a thread of its own, so the state is under this lock. */
final class TaskWorld {
    private @Nullable Thread starting;
    private @Nullable ProcessGroup world;

    private TaskWorld() {}

    /** Joins the world of this attempt of the stage, which ends with the task. */
    static ProcessGroup join(BarrierTaskContext task, Options.Builder options) throws IOException {
        try (Meeting meeting = new Meeting(task)) {
            return new TaskWorld().start(task, meeting.agree(options));
        }
    }

    private ProcessGroup start(BarrierTaskContext task, Options options) {
        setStarting(Thread.currentThread());
        ProcessGroup joined;
        try {
            // Spark does not interrupt a task that it kills, unless the job asks for that.
            task.addTaskInterruptListener((TaskInterruptListener) (_, reason) -> kill(reason));
            joined = Rankwire.init(options);
            setWorld(joined);
        } finally {
            setStarting(null);
        }
        task.addTaskFailureListener((TaskFailureListener) (_, cause) -> joined.abort(cause));
        task.addTaskCompletionListener((TaskCompletionListener) _ -> joined.close());
        if (task.isInterrupted()) {
            throw new TaskKilledException("killed while its world started");
        }
        return joined;
    }

    private synchronized void setStarting(@Nullable Thread thread) {
        starting = thread;
    }

    private synchronized void setWorld(ProcessGroup joined) {
        world = joined;
    }

    private synchronized void kill(String reason) {
        if (world != null) {
            world.abort(new RankwireException("Spark killed its task: " + reason));
        } else if (starting != null) {
            starting.interrupt();
        }
    }
}
