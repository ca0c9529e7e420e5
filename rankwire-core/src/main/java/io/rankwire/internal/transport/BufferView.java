package io.rankwire.internal.transport;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Shows parts of a segment to a channel. One buffer serves a whole stream, so polling a socket makes no garbage. */
public final class BufferView {
    private static final long MAX_BYTES = 1 << 30;

    private @Nullable MemorySegment viewed;
    private @Nullable ByteBuffer buffer;
    private long origin;

    /** Returns a buffer whose remaining bytes are the given ones, at most a gibibyte. It is valid until the next call. */
    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"})
    public ByteBuffer of(MemorySegment memory, long offset, int length) {
        ByteBuffer view = buffer;
        // Equal segments may differ in their size and their arena.
        if (view == null || memory != viewed || offset < origin || offset + length > origin + view.capacity()) {
            view = memory.asSlice(offset, Math.min(MAX_BYTES, memory.byteSize() - offset))
                    .asByteBuffer();
            buffer = view;
            viewed = memory;
            origin = offset;
        }
        int position = (int) (offset - origin);
        return view.limit(position + length).position(position);
    }

    /** Lets go of the memory. */
    public void clear() {
        viewed = null;
        buffer = null;
    }
}
