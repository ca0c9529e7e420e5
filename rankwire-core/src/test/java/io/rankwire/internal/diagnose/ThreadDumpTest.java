package io.rankwire.internal.diagnose;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ThreadDumpTest {
    private final CompletableFuture<Void> end = new CompletableFuture<>();
    private final CompletableFuture<Void> reading = new CompletableFuture<>();
    private final CompletableFuture<Void> readOn = new CompletableFuture<>();

    @AfterEach
    void release() {
        readOn.complete(null);
        end.complete(null);
    }

    private Thread virtualThread() {
        return Thread.ofVirtual().start(end::join);
    }

    private FutureTask<List<ThreadDump.Entry>> holdUpADump() throws Exception {
        var search = new FutureTask<>(() -> ThreadDump.find(_ -> {
            reading.complete(null);
            readOn.join();
            return false;
        }));
        Thread.ofPlatform().start(search);
        reading.get(20, SECONDS);
        return search;
    }

    private static FutureTask<List<ThreadDump.Entry>> queue(Predicate<ThreadDump.Entry> filter) throws Exception {
        var search = new FutureTask<>(() -> ThreadDump.find(filter));
        Thread thread = Thread.ofPlatform().start(search);
        while (thread.isAlive()
                && (thread.getState() != Thread.State.BLOCKED
                        || !thread.getStackTrace()[0].getMethodName().equals("answerWithOthers"))) {
            Thread.sleep(1);
        }
        return search;
    }

    @Test
    void searchesThatComeDuringADumpShareTheNextAndSeeNewerThreads() throws Exception {
        virtualThread();
        var first = holdUpADump();
        long newer = virtualThread().threadId();
        List<FutureTask<List<ThreadDump.Entry>>> searches = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            searches.add(queue(thread -> thread.id() == newer));
        }
        var forNone = queue(_ -> false);
        readOn.complete(null);

        Set<ThreadDump.Entry> entries = Collections.newSetFromMap(new IdentityHashMap<>());
        for (var search : searches) {
            assertThat(search.get()).extracting(ThreadDump.Entry::id).containsExactly(newer);
            entries.addAll(search.get());
        }
        assertThat(entries).hasSize(1);
        assertThat(first.get()).isEmpty();
        assertThat(forNone.get()).isEmpty();
    }
}
