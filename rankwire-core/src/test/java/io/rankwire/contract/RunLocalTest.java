package io.rankwire.contract;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static io.rankwire.ProcessGroup.ANY_TAG;
import static io.rankwire.contract.Steps.next;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static io.rankwire.contract.Steps.slot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.testing.Threads;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Test;

/** What {@link Rankwire#runLocal} adds to the contract. */
class RunLocalTest {
    @Test
    void eachRankRunsOnceOnAThreadOfItsOwn() {
        Map<Integer, Thread> threads = new ConcurrentHashMap<>();
        Rankwire.runLocal(
                4,
                world -> assertThat(threads.put(world.rank(), Thread.currentThread()))
                        .isNull());
        assertThat(threads).containsOnlyKeys(0, 1, 2, 3);
        assertThat(threads.values()).doesNotHaveDuplicates();
    }

    @Test
    void theFirstFailureAbortsTheRestAndIsThrown() {
        RuntimeException planted = new ArithmeticException("planted");
        Throwable thrown = catchThrowable(() -> Rankwire.runLocal(3, world -> {
            if (world.rank() == 2) {
                throw planted;
            }
            // A timed wait for oneself is no deadlock and needs no peer, so only an abort can end it.
            world.irecv(slot(), world.rank()).await(Duration.ofDays(1));
        }));
        assertThat(thrown).isSameAs(planted);
    }

    @Test
    void aCheckedExceptionIsTheCauseOfWhatIsThrown() {
        Exception planted = new Exception("planted");
        assertThatThrownBy(() -> Rankwire.runLocal(1, world -> {
                    throw planted;
                }))
                .isInstanceOf(RankwireException.class)
                .cause()
                .isSameAs(planted);
    }

    @Test
    void aFailedAssertionNamesItsRank() {
        AssertionError planted = new AssertionError("expected 3");
        assertThatThrownBy(() -> Rankwire.runLocal(3, world -> {
                    if (world.rank() == 2) {
                        throw planted;
                    }
                    world.barrier();
                }))
                .isInstanceOf(AssertionError.class)
                .hasMessage("rank 2: expected 3")
                .cause()
                .isSameAs(planted);
    }

    @Test
    void callLocalReturnsEachRanksResult() {
        assertThat(Rankwire.callLocal(3, world -> world.rank() == 1 ? null : "from " + world.rank()))
                .containsExactly("from 0", null, "from 2");
    }

    @Test
    void worldsInOneJvmKeepApart() throws InterruptedException {
        Threads.runAll(
                Thread.ofPlatform(),
                4,
                job -> Rankwire.runLocal(2, world -> {
                    for (int i = 0; i < 200; i++) {
                        world.send(number(job), next(world));
                        assertThat(recvNumber(world, ANY_SOURCE, ANY_TAG)).isEqualTo(job);
                    }
                }));
    }
}
