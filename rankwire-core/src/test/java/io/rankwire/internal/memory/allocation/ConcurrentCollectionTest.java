package io.rankwire.internal.memory.allocation;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class ConcurrentCollectionTest {
    private static final int THREADS = 4;

    @Test
    void everyThreadThatIsOutOfMemoryGetsItsCollection() throws Exception {
        CyclicBarrier start = new CyclicBarrier(THREADS);
        Callable<Boolean> dropAndCollect = () -> {
            start.await();
            WeakReference<Object> dropped = new WeakReference<>(new Object());
            Collector.collect();
            return dropped.refersTo(null);
        };
        try (var threads = Executors.newFixedThreadPool(THREADS)) {
            for (var collected : threads.invokeAll(Collections.nCopies(THREADS, dropAndCollect))) {
                assertThat(collected.get()).isTrue();
            }
        }
    }
}
