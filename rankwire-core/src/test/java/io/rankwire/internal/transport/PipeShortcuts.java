package io.rankwire.internal.transport;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;

/** The shortcuts of a pair of {@link Pipe}s, which are taken and refused at random. Only byte arrays suit them. */
record PipeShortcuts(Pipe outbound, Pipe inbound, SplittableRandom random) implements Shortcuts {
    private boolean refuses() {
        return random.nextInt(20) == 0;
    }

    @Override
    public void expect(int bytes) {}

    @Override
    public long referable(long bytes) {
        return random.nextBoolean() ? 0 : random.nextLong(bytes + 1);
    }

    @Override
    public int refer(MemorySegment source, long offset, int bytes) {
        return !outbound.isOpen() || refuses() ? Link.REFUSED : outbound.refer(source, offset, bytes);
    }

    @Override
    public boolean writesInPlace(long bytes) {
        return random.nextBoolean();
    }

    @Override
    public int write(MemorySegment array, long offset, int bytes) {
        try {
            return refuses() ? Link.REFUSED : outbound.write(view(array, offset, bytes));
        } catch (IOException broken) {
            return Link.REFUSED;
        }
    }

    @Override
    public int read(MemorySegment array, long offset, int bytes) {
        int read = refuses() ? -1 : inbound.read(view(array, offset, bytes));
        return read < 0 ? Link.REFUSED : read;
    }

    private static ByteBuffer view(MemorySegment array, long offset, int bytes) {
        return array.asSlice(offset, bytes).asByteBuffer();
    }
}
