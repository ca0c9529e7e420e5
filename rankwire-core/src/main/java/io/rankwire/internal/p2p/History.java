package io.rankwire.internal.p2p;

import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The last operations that a rank finished. Noting one costs a few stores, and words are made only for an inspection. */
@SuppressWarnings({"EnumOrdinal", "ReferenceEquality"})
public final class History {
    private static final int LENGTH = 8;

    enum Kind {
        SEND,
        RECEIVE
    }

    /** A reference is stored only if it has changed, since a store costs a barrier of the collector's. */
    private static final class Entry {
        @Nullable
        Communicator group;

        /** Null for a message. */
        @Nullable
        Signature signature;

        /** A message's peer and tag, or a collective's number. */
        long address;

        long bytes;
        int dtype;
        boolean blocking;
        boolean sent;

        /** Any shape of one dimension stands for all. */
        long[] shape = Shapes.FLAT;

        String describe(Communicator in) {
            if (signature != null) {
                return CallText.collective(in, signature, blocking, address);
            }
            Datatype type = Datatype.values()[dtype];
            String tensor = Shapes.describe(type, shape.length == 1 ? new long[] {bytes / type.byteSize()} : shape);
            int peer = (int) (address >> 32);
            return sent
                    ? CallText.send(in, blocking, tensor, peer, (int) address)
                    : CallText.receive(in, blocking ? "recv" : "irecv", tensor, peer, (int) address);
        }
    }

    private final Entry[] entries = new Entry[LENGTH];
    private long added;

    History() {
        Arrays.setAll(entries, _ -> new Entry());
    }

    private Entry next(Communicator group, @Nullable Signature signature, boolean blocking, long address) {
        Entry entry = entries[(int) added++ & (LENGTH - 1)];
        if (entry.group != group || entry.signature != signature) {
            entry.group = group;
            entry.signature = signature;
        }
        entry.blocking = blocking;
        entry.address = address;
        return entry;
    }

    void add(
            Kind kind,
            Communicator group,
            boolean blocking,
            int worldRank,
            int tag,
            Datatype dtype,
            long[] shape,
            long bytes) {
        Entry entry = next(group, null, blocking, (long) worldRank << 32 | tag);
        entry.sent = kind == Kind.SEND;
        entry.dtype = dtype.ordinal();
        entry.bytes = bytes;
        if (entry.shape != shape && (shape.length != 1 || entry.shape.length != 1)) {
            entry.shape = shape;
        }
    }

    public void addCollective(Communicator group, Signature signature, boolean blocking, long number) {
        next(group, signature, blocking, number);
    }

    public List<String> describe() {
        return LongStream.range(Math.max(0, added - LENGTH), added)
                .mapToObj(n -> entries[(int) n & (LENGTH - 1)])
                .map(entry -> entry.describe(Objects.requireNonNull(entry.group)))
                .toList();
    }
}
