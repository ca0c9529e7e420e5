package io.rankwire.internal.memory.storage;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.os.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/**
 * The inner loops of packing: they copy equal runs of bytes, which lie at a stride on one side and follow each other on the other. Each
 * width and direction has its own, since the compiler then checks the bounds of the packed side only once.
 */
final class Runs {
    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle gatherer = find("gather");

    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle scatterer = find("scatter");

    private Runs() {}

    private static MethodHandle find(String name) {
        return OutOfLine.find(
                MethodHandles.lookup(),
                name,
                MemorySegment.class,
                long.class,
                long.class,
                MemorySegment.class,
                long.class,
                long.class,
                int.class);
    }

    /** Copies to the packed side if it packs, and otherwise from there. */
    static void copy(
            boolean packs, Block strided, long start, long stride, Block packed, long at, long runBytes, int runs) {
        if (strided.isOnDevice() || packed.isOnDevice()) {
            for (int i = 0; i < runs; i++) {
                if (packs) {
                    strided.copyTo(start + i * stride, packed, at + i * runBytes, runBytes);
                } else {
                    packed.copyTo(at + i * runBytes, strided, start + i * stride, runBytes);
                }
            }
            return;
        }
        try {
            (packs ? gatherer : scatterer)
                    .invokeExact(strided.memory(), start, stride, packed.memory(), at, runBytes, runs);
        } catch (Throwable e) {
            throw OutOfLine.rethrow(e);
        }
    }

    @SuppressWarnings("UnusedMethod")
    private static void gather(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, long runBytes, int runs) {
        if (runBytes == Long.BYTES) {
            gatherLongs(strided, start, stride, packed, at, runs);
        } else if (runBytes == Integer.BYTES) {
            gatherInts(strided, start, stride, packed, at, runs);
        } else if (runBytes == Short.BYTES) {
            gatherShorts(strided, start, stride, packed, at, runs);
        } else if (runBytes == Byte.BYTES) {
            gatherBytes(strided, start, stride, packed, at, runs);
        } else {
            copyRuns(strided, start, stride, packed, at, runBytes, runBytes, runs);
        }
    }

    @SuppressWarnings("UnusedMethod")
    private static void scatter(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, long runBytes, int runs) {
        if (runBytes == Long.BYTES) {
            scatterLongs(strided, start, stride, packed, at, runs);
        } else if (runBytes == Integer.BYTES) {
            scatterInts(strided, start, stride, packed, at, runs);
        } else if (runBytes == Short.BYTES) {
            scatterShorts(strided, start, stride, packed, at, runs);
        } else if (runBytes == Byte.BYTES) {
            scatterBytes(strided, start, stride, packed, at, runs);
        } else {
            copyRuns(packed, at, runBytes, strided, start, stride, runBytes, runs);
        }
    }

    private static void copyRuns(
            MemorySegment from,
            long source,
            long fromStride,
            MemorySegment to,
            long target,
            long toStride,
            long runBytes,
            int runs) {
        for (int i = 0; i < runs; i++) {
            MemorySegment.copy(
                    from, JAVA_BYTE, source + i * fromStride, to, JAVA_BYTE, target + i * toStride, runBytes);
        }
    }

    private static void gatherBytes(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            packed.set(JAVA_BYTE, at + i, strided.get(JAVA_BYTE, start));
        }
    }

    private static void scatterBytes(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            strided.set(JAVA_BYTE, start, packed.get(JAVA_BYTE, at + i));
        }
    }

    private static void gatherShorts(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            packed.set(JAVA_SHORT_UNALIGNED, at + (long) i * Short.BYTES, strided.get(JAVA_SHORT_UNALIGNED, start));
        }
    }

    private static void scatterShorts(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            strided.set(JAVA_SHORT_UNALIGNED, start, packed.get(JAVA_SHORT_UNALIGNED, at + (long) i * Short.BYTES));
        }
    }

    private static void gatherInts(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            packed.set(JAVA_INT_UNALIGNED, at + (long) i * Integer.BYTES, strided.get(JAVA_INT_UNALIGNED, start));
        }
    }

    private static void scatterInts(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            strided.set(JAVA_INT_UNALIGNED, start, packed.get(JAVA_INT_UNALIGNED, at + (long) i * Integer.BYTES));
        }
    }

    private static void gatherLongs(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            packed.set(JAVA_LONG_UNALIGNED, at + (long) i * Long.BYTES, strided.get(JAVA_LONG_UNALIGNED, start));
        }
    }

    private static void scatterLongs(
            MemorySegment strided, long start, long stride, MemorySegment packed, long at, int runs) {
        for (int i = 0; i < runs; i++, start += stride) {
            strided.set(JAVA_LONG_UNALIGNED, start, packed.get(JAVA_LONG_UNALIGNED, at + (long) i * Long.BYTES));
        }
    }
}
