package io.rankwire.internal.progress;

import java.util.List;

/** A {@link Wait} as it is while its thread sleeps, for a test whose one thread has to go on. */
public final class SleepingWait {
    private final Wait wait;

    /** Falls asleep, within the group's timeout or else a limit of the caller's own. */
    public SleepingWait(List<? extends Completion> awaited, boolean untimed) {
        wait = new Wait(awaited, Wait.Purpose.CALL, untimed ? Wait.Limit.TIMEOUT : Wait.Limit.OWN);
        wait.register();
    }

    public boolean isUntimed() {
        return wait.isUntimed();
    }

    public boolean isOver() {
        return wait.isOver();
    }

    /** Returns the report of a deadlock, or null. */
    public String verdict() {
        return wait.verdict();
    }

    public void wake() {
        wait.unregister();
    }
}
