package io.rankwire.contract;

import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.DeadlockException;
import io.rankwire.testing.Cue;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Transport;
import java.util.concurrent.locks.LockSupport;

/**
 * A rank that is not on a cycle, but waits for one that is. A verdict leaves out a rank that does not answer within half a
 * second, so this does not run beside {@link DeadlockTest}'s jobs, whose JVMs fill the cores as they start.
 */
class BystanderTest {
    @OnEveryTransport
    void everyStuckRankThrowsEvenIfTheFirstLeavesAtOnce(Transport transport) {
        Cue bystanderWaits = new Cue();
        transport.run(4, world -> {
            // If rank 3 began to wait after the verdict, it would rightly find its peer gone.
            if (world.rank() == 3) {
                Thread bystander = Thread.currentThread();
                Thread.ofVirtual().start(() -> {
                    Poll.until("rank 3 sleeps in its receive", () -> isAsleepInAWait(bystander));
                    bystanderWaits.give();
                });
            } else {
                bystanderWaits.await();
            }
            Throwable thrown = catchThrowable(() -> world.recv(slot(), (world.rank() + 1) % 3));
            world.abort(thrown);
            assertThat(thrown).isInstanceOf(DeadlockException.class);
        });
    }

    private static boolean isAsleepInAWait(Thread thread) {
        Object blocker = LockSupport.getBlocker(thread);
        return blocker != null && blocker.getClass().getSimpleName().equals("Wait");
    }
}
