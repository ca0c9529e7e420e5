package io.rankwire.internal.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** Plain loads and stores of 64-bit words in native memory. Offsets are not checked, so none may come from a peer. */
public final class Words {
    private final MemorySegment memory;
    private final long address;

    /** Views the first bytes of some memory. The caller keeps that mapped for as long as it uses this. */
    public Words(MemorySegment memory, long bytes) {
        if (!memory.isNative()) {
            throw new IllegalArgumentException("words need native memory");
        }
        this.memory = memory.asSlice(0, bytes);
        this.address = memory.address();
    }

    public long get(int offset) {
        return Addresses.USABLE
                ? Addresses.ALL.get(JAVA_LONG_UNALIGNED, address + offset)
                : memory.get(JAVA_LONG_UNALIGNED, offset);
    }

    public void set(int offset, long word) {
        if (Addresses.USABLE) {
            Addresses.ALL.set(JAVA_LONG_UNALIGNED, address + offset, word);
        } else {
            memory.set(JAVA_LONG_UNALIGNED, offset, word);
        }
    }
}
