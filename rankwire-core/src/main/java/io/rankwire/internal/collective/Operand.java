package io.rankwire.internal.collective;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.kernel.Span;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a collective works on. An input may move between rounds, when a receive wants its tensor.
 *
 * <p>It may be strided, or on a GPU. An algorithm need not know: a slice is then a mirror on the host, which goes back to an output
 * before its bytes are sent, received or copied, or else when the round has been posted.
 */
public final class Operand {
    static final Operand NONE = new Operand(HostBuffer.EMPTY, false);

    private record Mirror(long from, HostBuffer host) {}

    Buffer buffer;

    private final boolean isOutput;
    private @Nullable List<Mirror> mirrors;

    Operand(Buffer buffer, boolean isOutput) {
        this.buffer = buffer;
        this.isOutput = isOutput;
    }

    /** Copies all of a segment in. */
    public void put(long at, MemorySegment bytes) {
        settle(at, bytes.byteSize());
        HostBuffer.of(Block.wrap(bytes)).copyTo(0, buffer, at, bytes.byteSize());
    }

    /** Returns a part of the memory, for use within one round. */
    public MemorySegment slice(long from, long bytes) {
        return buffer instanceof HostBuffer host ? slice(host, from, bytes) : mirror(from, bytes);
    }

    /** Returns contiguous memory on the host from an offset on, for use within one round. */
    public Span span(long from) {
        return new Span(buffer.block().memory(), buffer.offset() + from);
    }

    private static MemorySegment slice(HostBuffer host, long from, long bytes) {
        MemorySegment all = host.memory();
        return bytes == all.byteSize() && host.offset() + from == 0 ? all : all.asSlice(host.offset() + from, bytes);
    }

    private MemorySegment mirror(long from, long bytes) {
        mirrors = mirrors != null ? mirrors : new ArrayList<>();
        for (Mirror mirror : mirrors) {
            if (mirror.from <= from && from + bytes <= mirror.from + mirror.host.bytes()) {
                return slice(mirror.host, from - mirror.from, bytes);
            }
        }
        HostBuffer host = HostBuffer.of(Allocator.allocateAnywhere(bytes));
        mirrors.add(new Mirror(from, host));
        buffer.copyTo(from, host, 0, bytes);
        return host.memory();
    }

    /** Copies a few bytes to another operand. */
    public void copyTo(long from, Operand target, long to, long bytes) {
        buffer.copyTo(from, target.buffer, to, bytes);
    }

    /** Returns a part of it for a transfer or a copy. */
    Buffer part(long from, long bytes) {
        settle(from, bytes);
        return buffer.slice(from, bytes);
    }

    /** Puts what was written to the mirrors of a range in its place, and ends their use. */
    void settle(long from, long bytes) {
        if (mirrors != null && isOutput) {
            writeBack(mirrors, from, bytes);
        }
    }

    private void writeBack(List<Mirror> held, long from, long bytes) {
        for (int i = held.size() - 1; i >= 0; i--) {
            Mirror mirror = held.get(i);
            if (mirror.from - from < bytes && from < mirror.from + mirror.host.bytes()) {
                mirror.host.copyTo(0, buffer, mirror.from, mirror.host.bytes());
                held.remove(i).host.block().free();
            }
        }
    }

    void dropMirrors() {
        if (mirrors != null) {
            mirrors.forEach(mirror -> mirror.host.block().free());
            mirrors = null;
        }
    }
}
