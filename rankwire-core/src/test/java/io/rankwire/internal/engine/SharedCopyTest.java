package io.rankwire.internal.engine;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

/**
 * A sender may move or withdraw its bytes in the middle of a chunk, which the simulator's one thread cannot do. Here the
 * slot lies inside the target, so copying the chunk is itself what changes the slot's source word.
 */
class SharedCopyTest {
    private static final long BYTES = 256;
    private static final long MOVED = 1024;
    private static final long PAYLOAD = 128;

    private final MemorySegment heap = Arena.ofAuto().allocate(2048, SharedCopy.SLOT_BYTES);
    private final MemorySegment target = Arena.ofAuto().allocate(BYTES, SharedCopy.SLOT_BYTES);

    @Test
    void aChunkWhoseSourceMovedMeanwhileIsCopiedAgain() {
        heap.set(JAVA_LONG, 0, MOVED);
        heap.set(JAVA_LONG, PAYLOAD, 13);
        heap.set(JAVA_LONG, MOVED, MOVED);
        heap.set(JAVA_LONG, MOVED + PAYLOAD, 42);

        assertThat(pull()).isEqualTo(SharedCopy.Progress.COPIED);
        assertThat(target.get(JAVA_LONG, PAYLOAD)).isEqualTo(42);
    }

    @Test
    void aChunkThatWasWithdrawnMeanwhileEndsTheCopy() {
        SharedCopy.abort(heap.asSlice(0, SharedCopy.SLOT_BYTES));

        assertThat(pull()).isEqualTo(SharedCopy.Progress.ABORTED);
    }

    private SharedCopy.Progress pull() {
        MemorySegment slot = target.asSlice(0, SharedCopy.SLOT_BYTES);
        SharedCopy.open(slot, 0);
        return new SharedCopy(slot, BYTES, true).pull(heap, target, 0);
    }
}
