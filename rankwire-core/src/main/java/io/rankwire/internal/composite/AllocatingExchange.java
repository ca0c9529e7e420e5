package io.rankwire.internal.composite;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The collectives whose receivers allocate by the senders' dtypes and shapes. The first stage moves a header for each part, and the
 * second moves the parts along the same routes, as bytes.
 *
 * <pre>
 *   a header, in 8-byte words:  dtype | dimensions | shape, padded to the longest
 * </pre>
 */
@SuppressWarnings("EnumOrdinal")
public final class AllocatingExchange extends Composite {
    private static final int SHAPE = 2;
    private static final int HEADER_WORDS = SHAPE + Shapes.MAX_DIMENSIONS;

    private final boolean isRoot;
    private List<Region> received = List.of();

    private AllocatingExchange(Environment environment, Kind kind, int root, boolean blocking) {
        super(environment, Call.of(kind, root), blocking);
        this.isRoot = rank == root;
    }

    /** Takes the parts that this rank sends: none, one, or one for each rank. */
    public static AllocatingExchange run(
            Environment environment, Kind kind, List<Region> parts, int root, boolean blocking) {
        var exchange = new AllocatingExchange(environment, kind, root, blocking);
        exchange.run(() -> exchange.begin(parts));
        return exchange;
    }

    /** Returns the new tensors' memory in rank order, after it has succeeded. */
    public List<Region> received() {
        return received;
    }

    private Stage begin(List<Region> parts) {
        long[] sendCounts = parts.stream().mapToLong(Region::bytes).toArray();
        long[] ownHeaders = new long[parts.size() * HEADER_WORDS];
        Region sent = scratch(Datatype.UINT8, Arrays.stream(sendCounts).sum());
        long offset = 0;
        for (int i = 0; i < parts.size(); i++) {
            Region part = parts.get(i);
            ownHeaders[i * HEADER_WORDS] = part.dtype().ordinal();
            ownHeaders[i * HEADER_WORDS + 1] = part.shape().length;
            System.arraycopy(part.shape(), 0, ownHeaders, i * HEADER_WORDS + SHAPE, part.shape().length);
            load(part, sent, offset);
            offset += part.bytes();
        }
        long[] headers = isRoot && call.kind() == Kind.BROADCAST_NEW ? ownHeaders : new long[senders() * HEADER_WORDS];
        return new Stage(route(words(headers), words(ownHeaders), null, null), () -> move(headers, sent, sendCounts));
    }

    private static Region words(long[] words) {
        return flat(MemorySegment.ofArray(words), Datatype.INT64);
    }

    private int senders() {
        return switch (call.kind()) {
            case BROADCAST_NEW, SCATTER_NEW -> 1;
            case GATHER_NEW -> isRoot ? size : 0;
            default -> size;
        };
    }

    private Stage move(long[] headers, Region sent, long[] sendCounts) {
        List<Region> parts = new ArrayList<>();
        for (int at = 0; at < headers.length; at += HEADER_WORDS) {
            parts.add(Region.allocate(
                    Datatype.values()[(int) headers[at]],
                    Arrays.copyOfRange(headers, at + SHAPE, at + SHAPE + (int) headers[at + 1])));
        }
        long[] counts = parts.stream().mapToLong(Region::bytes).toArray();
        // A single part lands where it stays.
        Region joined = parts.size() == 1
                ? new Region(parts.getFirst().storage(), 0, counts[0], Datatype.UINT8, counts)
                : scratch(Datatype.UINT8, Arrays.stream(counts).sum());
        if (isRoot && call.kind() == Kind.BROADCAST_NEW) {
            copy(sent, 0, joined, 0, sent.bytes());
        }
        return last(route(joined, sent, counts, sendCounts), () -> {
            long offset = 0;
            for (Region part : parts.size() == 1 ? List.<Region>of() : parts) {
                copy(joined, offset, part, 0, part.bytes());
                offset += part.bytes();
            }
            received = parts;
        });
    }

    /** Returns the collective that takes each part to its rank. The counts are null for parts of one size. */
    private Collective route(Region out, Region in, long @Nullable [] outCounts, long @Nullable [] inCounts) {
        boolean uneven = outCounts != null;
        return switch (call.kind()) {
            case BROADCAST_NEW -> schedules.broadcast(out, call.root(), isBlocking());
            case ALL_GATHER_NEW -> schedules.allGather(out, in, outCounts, isBlocking());
            case GATHER_NEW ->
                schedules.gather(isRoot ? out : null, in, uneven, isRoot ? outCounts : null, call.root(), isBlocking());
            case SCATTER_NEW ->
                schedules.scatter(out, isRoot ? in : null, uneven, isRoot ? inCounts : null, call.root(), isBlocking());
            default -> schedules.allToAll(out, in, outCounts, inCounts, isBlocking());
        };
    }
}
