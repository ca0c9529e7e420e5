package io.rankwire.internal.transport;

import java.lang.foreign.MemorySegment;

/** For a channel that has to see every byte, and so gets all bulk bytes through the link's buffers. */
final class NoShortcuts implements Shortcuts {
    @Override
    public boolean passesNativeMemory() {
        return false;
    }

    @Override
    public void expect(int bytes) {}

    @Override
    public long referable(long bytes) {
        return 0;
    }

    @Override
    public int refer(MemorySegment source, long offset, int bytes) {
        return Link.REFUSED;
    }

    @Override
    public boolean writesInPlace(long bytes) {
        return false;
    }

    @Override
    public int write(MemorySegment array, long offset, int bytes) {
        return Link.REFUSED;
    }

    @Override
    public int read(MemorySegment array, long offset, int bytes) {
        return Link.REFUSED;
    }
}
