package io.rankwire.internal.progress;

import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Allocates, one block after the other, on a thread that holds no lock and lives only while there is such work. */
final class SlowAllocations {
    private record Request(long bytes, Consumer<@Nullable Block> action) {}

    private final ProgressEngine progress;
    /** The first is under way. Guarded by the engine's lock. */
    private final ArrayDeque<Request> requests = new ArrayDeque<>(0);

    SlowAllocations(ProgressEngine progress) {
        this.progress = progress;
    }

    boolean isEmpty() {
        return requests.isEmpty();
    }

    void add(long bytes, Consumer<@Nullable Block> action) {
        if (requests.isEmpty()) {
            Thread.ofPlatform()
                    .name("rankwire-allocator")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(this::run);
        }
        requests.addLast(new Request(bytes, action));
    }

    private void run() {
        for (Request next = progress.call(requests::peekFirst); next != null; ) {
            Block block = allocateOrNull(next.bytes);
            next = progress.call(() -> finishFirst(block));
        }
        // After an abort nobody else may be left to run the actions.
        if (progress.call(progress::abortCause) != null) {
            progress.drain();
        }
    }

    private static @Nullable Block allocateOrNull(long bytes) {
        try {
            return Allocator.allocate(bytes);
        } catch (OutOfMemoryError e) {
            return null;
        }
    }

    private @Nullable Request finishFirst(@Nullable Block block) {
        Request done = requests.removeFirst();
        progress.scheduleUrgent(() -> {
            done.action.accept(block);
            return Task.Step.DONE;
        });
        return requests.peekFirst();
    }
}
