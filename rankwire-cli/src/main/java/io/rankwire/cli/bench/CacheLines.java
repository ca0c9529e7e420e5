package io.rankwire.cli.bench;

import io.rankwire.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** A tensor's memory as a program uses it between calls: one word of each cache line is written, or read. */
sealed interface CacheLines {
    int LINE_BYTES = 64;

    void write();

    /** Returns a digest, without which the compiler could drop the reads. */
    int read();

    /** Returns those of a tensor on the host. */
    static CacheLines of(Tensor tensor) {
        MemorySegment memory = tensor.segment();
        if (memory.heapBase().orElse(null) instanceof float[] array) {
            return new InArray(array);
        }
        List<ByteBuffer> pieces = new ArrayList<>();
        for (long at = 0; at < memory.byteSize(); at += InBuffers.PIECE_BYTES) {
            pieces.add(memory.asSlice(at, Math.min(InBuffers.PIECE_BYTES, memory.byteSize() - at))
                    .asByteBuffer()
                    .order(ByteOrder.nativeOrder()));
        }
        return new InBuffers(pieces);
    }

    @SuppressWarnings("ArrayRecordComponent")
    record InArray(float[] array) implements CacheLines {
        private static final int STRIDE = LINE_BYTES / Float.BYTES;

        @Override
        public void write() {
            for (int line = 0, lines = Math.ceilDiv(array.length, STRIDE); line < lines; line++) {
                array[line * STRIDE] = 1;
            }
        }

        @Override
        public int read() {
            int bits = 0;
            for (int line = 0, lines = Math.ceilDiv(array.length, STRIDE); line < lines; line++) {
                bits |= Float.floatToRawIntBits(array[line * STRIDE]);
            }
            return bits;
        }
    }

    record InBuffers(List<ByteBuffer> pieces) implements CacheLines {
        private static final int PIECE_BYTES = 1 << 30;

        @Override
        public void write() {
            for (int i = 0; i < pieces.size(); i++) {
                ByteBuffer piece = pieces.get(i);
                for (int at = 0, last = piece.limit() - Float.BYTES; at <= last; at += LINE_BYTES) {
                    piece.putFloat(at, 1);
                }
            }
        }

        @Override
        public int read() {
            int bits = 0;
            for (int i = 0; i < pieces.size(); i++) {
                ByteBuffer piece = pieces.get(i);
                for (int at = 0, end = piece.limit(); at < end; at += LINE_BYTES) {
                    bits |= piece.get(at);
                }
            }
            return bits;
        }
    }
}
