package io.rankwire.internal.transport.tcp;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ReadableByteChannel;
import java.util.SplittableRandom;

/** One direction of a non-blocking socket, which cuts reads and writes short at random. */
public final class Pipe implements GatheringByteChannel, ReadableByteChannel {
    private final byte[] bytes;
    private final SplittableRandom random;
    private final Runnable onWrite;
    private int start;
    private int end;
    private boolean open = true;

    public Pipe(int capacity, SplittableRandom random, Runnable onWrite) {
        this.bytes = new byte[capacity];
        this.random = random;
        this.onWrite = onWrite;
    }

    private int someOf(int length) {
        return length > 1 && random.nextInt(4) == 0 ? 1 + random.nextInt(length) : length;
    }

    @Override
    public int read(ByteBuffer target) {
        if (start == end) {
            return open ? 0 : -1;
        }
        int length = someOf(Math.min(target.remaining(), end - start));
        target.put(bytes, start, length);
        start += length;
        if (start == end) {
            start = 0;
            end = 0;
        }
        return length;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        if (!open) {
            throw new IOException("broken pipe");
        }
        int length = someOf(Math.min(source.remaining(), bytes.length - end));
        source.get(bytes, end, length);
        end += length;
        if (length > 0) {
            onWrite.run();
        }
        return length;
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
        // A real channel takes hold of all its buffers before it writes any.
        for (ByteBuffer source : sources) {
            if (!MemorySegment.ofBuffer(source).scope().isAlive()) {
                throw new IllegalStateException("already closed");
            }
        }
        long written = 0;
        for (int i = offset; i < offset + length; i++) {
            written += write(sources[i]);
            if (sources[i].hasRemaining()) {
                break;
            }
        }
        return written;
    }

    @Override
    public long write(ByteBuffer[] sources) throws IOException {
        return write(sources, 0, sources.length);
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public void close() {
        open = false;
    }
}
