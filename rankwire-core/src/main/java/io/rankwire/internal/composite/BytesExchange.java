package io.rankwire.internal.composite;

import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The collectives on arrays of bytes. The first stage moves the lengths, as that of PyTorch's object calls does. */
public final class BytesExchange extends Composite {
    private List<byte[]> received = List.of();

    private BytesExchange(Environment environment, Kind kind, int root, boolean blocking) {
        super(environment, Call.of(kind, root), blocking);
    }

    /** The bytes are null off the root. */
    public static BytesExchange broadcast(
            Environment environment, byte @Nullable [] bytes, int root, boolean blocking) {
        var exchange = new BytesExchange(environment, Kind.BROADCAST_BYTES, root, blocking);
        exchange.run(() -> exchange.beginBroadcast(bytes));
        return exchange;
    }

    public static BytesExchange allGather(Environment environment, byte[] bytes, boolean blocking) {
        var exchange = new BytesExchange(environment, Kind.ALL_GATHER_BYTES, Call.NO_ROOT, blocking);
        exchange.run(() -> exchange.beginAllGather(bytes));
        return exchange;
    }

    /** Returns the root's bytes or every rank's, after it has succeeded. */
    public List<byte[]> received() {
        return received;
    }

    private Stage beginBroadcast(byte @Nullable [] own) {
        long[] length = {own == null ? 0 : own.length};
        return new Stage(schedules.broadcast(wrap(length), call.root(), isBlocking()), () -> {
            byte[] bytes = own != null ? own : new byte[Math.toIntExact(length[0])];
            return last(schedules.broadcast(wrap(bytes), call.root(), isBlocking()), () -> received = List.of(bytes));
        });
    }

    private Stage beginAllGather(byte[] own) {
        long[] lengths = new long[size];
        return new Stage(schedules.allGather(wrap(lengths), wrap(new long[] {own.length}), null, isBlocking()), () -> {
            Region all = scratch(Datatype.INT8, Arrays.stream(lengths).sum());
            return last(schedules.allGather(all, wrap(own), lengths, isBlocking()), () -> {
                List<byte[]> parts = new ArrayList<>();
                long offset = 0;
                for (long length : lengths) {
                    parts.add(all.memory().asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE));
                    offset += length;
                }
                received = List.copyOf(parts);
            });
        });
    }

    private static Region wrap(long[] lengths) {
        return flat(MemorySegment.ofArray(lengths), Datatype.INT64);
    }

    private static Region wrap(byte[] bytes) {
        return flat(MemorySegment.ofArray(bytes), Datatype.INT8);
    }
}
