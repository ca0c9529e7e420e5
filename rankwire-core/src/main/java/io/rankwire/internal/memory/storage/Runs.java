package io.rankwire.internal.memory.storage;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import java.lang.foreign.MemorySegment;

/** The inner loops of packing: they copy equal runs of bytes, which lie at one stride in the source and at another in the target. */
final class Runs {
    private Runs() {}

    static void copy(
            Block from, long source, long fromStride, Block to, long target, long toStride, long runBytes, int runs) {
        if (from.isOnDevice() || to.isOnDevice()) {
            for (int i = 0; i < runs; i++) {
                DeviceBlocks.copy(from, source + i * fromStride, to, target + i * toStride, runBytes);
            }
        } else {
            copy(from.memory(), source, fromStride, to.memory(), target, toStride, runBytes, runs);
        }
    }

    private static void copy(
            MemorySegment from,
            long source,
            long fromStride,
            MemorySegment to,
            long target,
            long toStride,
            long runBytes,
            int runs) {
        if (runBytes == Long.BYTES) {
            copyLongs(from, source, fromStride, to, target, toStride, runs);
        } else if (runBytes == Integer.BYTES) {
            copyInts(from, source, fromStride, to, target, toStride, runs);
        } else if (runBytes == Short.BYTES) {
            copyShorts(from, source, fromStride, to, target, toStride, runs);
        } else if (runBytes == Byte.BYTES) {
            copyBytes(from, source, fromStride, to, target, toStride, runs);
        } else {
            for (int i = 0; i < runs; i++) {
                Bytes.copy(from, source + i * fromStride, to, target + i * toStride, runBytes);
            }
        }
    }

    private static void copyBytes(
            MemorySegment from, long source, long fromStride, MemorySegment to, long target, long toStride, int runs) {
        for (int i = 0; i < runs; i++) {
            to.set(JAVA_BYTE, target + i * toStride, from.get(JAVA_BYTE, source + i * fromStride));
        }
    }

    private static void copyShorts(
            MemorySegment from, long source, long fromStride, MemorySegment to, long target, long toStride, int runs) {
        for (int i = 0; i < runs; i++) {
            to.set(
                    JAVA_SHORT_UNALIGNED,
                    target + i * toStride,
                    from.get(JAVA_SHORT_UNALIGNED, source + i * fromStride));
        }
    }

    private static void copyInts(
            MemorySegment from, long source, long fromStride, MemorySegment to, long target, long toStride, int runs) {
        for (int i = 0; i < runs; i++) {
            to.set(JAVA_INT_UNALIGNED, target + i * toStride, from.get(JAVA_INT_UNALIGNED, source + i * fromStride));
        }
    }

    private static void copyLongs(
            MemorySegment from, long source, long fromStride, MemorySegment to, long target, long toStride, int runs) {
        for (int i = 0; i < runs; i++) {
            to.set(JAVA_LONG_UNALIGNED, target + i * toStride, from.get(JAVA_LONG_UNALIGNED, source + i * fromStride));
        }
    }
}
