package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.rankwire.internal.jit.NotInlined;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** Atomic accesses to aligned 64-bit words in memory that other processes use too. All have volatile order. */
public final class SharedWords {
    private static final VarHandle WORD = JAVA_LONG.varHandle().withInvokeExactBehavior();

    private SharedWords() {}

    @NotInlined
    public static long get(MemorySegment memory, long offset) {
        return (long) WORD.getVolatile(memory, offset);
    }

    @NotInlined
    public static void set(MemorySegment memory, long offset, long value) {
        WORD.setVolatile(memory, offset, value);
    }

    @NotInlined
    public static long getAndSet(MemorySegment memory, long offset, long value) {
        return (long) WORD.getAndSet(memory, offset, value);
    }

    @NotInlined
    public static boolean compareAndSet(MemorySegment memory, long offset, long expected, long value) {
        return (boolean) WORD.compareAndSet(memory, offset, expected, value);
    }
}
