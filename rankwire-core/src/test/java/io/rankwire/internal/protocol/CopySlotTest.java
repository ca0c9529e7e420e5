package io.rankwire.internal.protocol;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.memory.Rows;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A sender may move or withdraw its bytes in the middle of a chunk, which the simulator's one thread cannot do. Here the
 * slot lies inside the target, so copying the chunk is itself what changes the slot's source word.
 */
class CopySlotTest {
    private static final long BYTES = 256;
    private static final long MOVED = 1024;
    private static final long PAYLOAD = 128;

    private final MemorySegment heap = Arena.ofAuto().allocate(2048, CopySlot.BYTES);
    private final MemorySegment target = Arena.ofAuto().allocate(BYTES, CopySlot.BYTES);

    @Test
    void aChunkWhoseSourceMovedMeanwhileIsCopiedAgain() {
        heap.set(JAVA_LONG, 0, MOVED);
        heap.set(JAVA_LONG, PAYLOAD, 13);
        heap.set(JAVA_LONG, MOVED, MOVED);
        heap.set(JAVA_LONG, MOVED + PAYLOAD, 42);

        assertThat(pull()).isEqualTo(CopySlot.Progress.COPIED);
        assertThat(target.get(JAVA_LONG, PAYLOAD)).isEqualTo(42);
    }

    @Test
    void aChunkThatWasWithdrawnMeanwhileEndsTheCopy() {
        CopySlot.abort(heap.asSlice(0, CopySlot.BYTES));

        assertThat(pull()).isEqualTo(CopySlot.Progress.ABORTED);
    }

    @ParameterizedTest
    @ValueSource(ints = {(32 << 20) - 1, 32 << 20, (36 << 20) + 7})
    void bothEndsTogetherCopyEveryByteOfALongMessage(int bytes) {
        byte[] values = new byte[bytes];
        new SplittableRandom(bytes).nextBytes(values);
        Rows source = Rows.contiguous(MemorySegment.ofArray(values), 0);
        Rows whole = Rows.contiguous(MemorySegment.ofArray(new byte[bytes]), 0);
        MemorySegment slot = target.asSlice(0, CopySlot.BYTES);
        CopySlot.open(slot, 0, source);
        CopySlot sender = new CopySlot(slot, bytes, true);
        CopySlot receiver = new CopySlot(slot, bytes, false);

        CopySlot.Progress progress;
        do {
            sender.push(source, whole);
            progress = receiver.pull(source.memory(), whole);
        } while (progress == CopySlot.Progress.COPIED);

        assertThat(progress).isEqualTo(CopySlot.Progress.COMPLETE);
        assertThat(whole.memory().mismatch(source.memory())).isEqualTo(-1);
    }

    private CopySlot.Progress pull() {
        MemorySegment slot = target.asSlice(0, CopySlot.BYTES);
        CopySlot.open(slot, 0, Rows.contiguous(heap, 0));
        return new CopySlot(slot, BYTES, true).pull(heap, Rows.contiguous(target, 0));
    }
}
