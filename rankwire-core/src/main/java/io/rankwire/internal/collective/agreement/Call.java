package io.rankwire.internal.collective.agreement;

import io.rankwire.internal.collective.ThreadRole;
import io.rankwire.internal.memory.Hashing;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Signature;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import io.rankwire.internal.type.Shapes;
import java.util.Arrays;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * What all ranks must agree on about a collective.
 *
 * @param root the root, or {@link #NO_ROOT}
 * @param count the elements of the tensor, or of one rank's part of it; 0 for a call that takes counts
 * @param shape the shape of that tensor or part. One of a single dimension fits any other. For a call that takes counts,
 *     only the rows matter, and the first dimension is 0.
 * @param dim the dimension along which parts are joined or cut
 * @param counts this rank's parts, for a call that takes counts
 */
@SuppressWarnings({"EnumOrdinal", "ArrayRecordComponent"})
public record Call(
        Kind kind,
        @Nullable Datatype dtype,
        @Nullable Operator op,
        int root,
        long count,
        long[] shape,
        int dim,
        @Nullable Counts counts)
        implements Signature {
    /** The room for {@link #code}, which is {@code kind:6 dtype:4 op:4 root:17} from the lowest bit up; 18 bits for 8 ranks. */
    static final int CODE_BITS = 40;

    /** A bit above the kind, which is no part of a call's code. A rank sets it in an agreement if it would have the GPUs run the call. */
    static final long OFFLOADS = 1 << 5;

    public static final Call BARRIER = of(Kind.BARRIER, NO_ROOT);
    public static final Call SPLIT = of(Kind.SPLIT, NO_ROOT);

    /** What a rank sends to each rank, and expects from each. */
    public record Counts(int rank, Parts sends, Parts receives) {
        /** Adds a hash for each part sent and subtracts one for each expected, so the sums of ranks that agree cancel. */
        long checksum(long seed) {
            long sum = 0;
            for (int other = 0; other < sends.bytes.length; other++) {
                sum += hash(seed, rank, other, sends.bytes[other]) - hash(seed, other, rank, receives.bytes[other]);
            }
            return sum;
        }

        private static long hash(long seed, int src, int dst, long bytes) {
            return Hashing.mix(Hashing.mix(seed + ((long) src << 32 | dst)) + bytes);
        }
    }

    public static Call broadcast(Region tensor, int root) {
        return of(Kind.BROADCAST, tensor, null, root);
    }

    public static Call allReduce(Region tensor, Operator op) {
        return of(Kind.ALL_REDUCE, tensor, op, NO_ROOT);
    }

    public static Call reduce(Region tensor, Operator op, int root) {
        return of(Kind.REDUCE, tensor, op, root);
    }

    public static Call reduceScatter(Region out, Region in, Operator op, @Nullable Counts counts) {
        return counts == null
                ? of(Kind.REDUCE_SCATTER, out, op, NO_ROOT)
                : new Call(Kind.UNEVEN_REDUCE_SCATTER, in.dtype(), op, NO_ROOT, 0, rowsOf(in), 0, counts);
    }

    public static Call allGather(Region out, Region in, @Nullable Counts counts) {
        return counts == null
                ? of(Kind.ALL_GATHER, in, null, NO_ROOT)
                : uneven(Kind.UNEVEN_ALL_GATHER, in.bytes() > 0 ? in : out, NO_ROOT, counts);
    }

    public static Call gather(@Nullable Region out, Region in, int root, @Nullable Counts counts) {
        return counts == null
                ? rooted(Kind.GATHER, in, out, root)
                : uneven(Kind.UNEVEN_GATHER, speakerOf(in, out), root, counts);
    }

    public static Call scatter(Region out, @Nullable Region in, int root, @Nullable Counts counts) {
        return counts == null
                ? rooted(Kind.SCATTER, out, in, root)
                : uneven(Kind.UNEVEN_SCATTER, speakerOf(out, in), root, counts);
    }

    public static Call allToAll(Region out, Region in, int ranks, @Nullable Counts counts) {
        Region shaped = Shapes.hasRows(in.shape()) ? in : out;
        if (counts != null) {
            return uneven(Kind.UNEVEN_ALL_TO_ALL, shaped, NO_ROOT, counts);
        }
        long[] part = Shapes.hasRows(shaped.shape()) ? Shapes.cut(shaped.shape(), ranks) : null;
        return new Call(
                Kind.ALL_TO_ALL,
                in.dtype(),
                null,
                NO_ROOT,
                in.count() / ranks,
                part == null ? Shapes.FLAT : part,
                0,
                null);
    }

    /** Returns a call on one tensor. A reduction without an operator has the program's own. */
    public static Call of(Kind kind, Region tensor, @Nullable Operator op, int root) {
        return new Call(kind, tensor.dtype(), op, root, tensor.count(), tensor.shape(), 0, null);
    }

    /** Returns a call whose tensors, if it has any, need not agree. */
    public static Call of(Kind kind, int root) {
        return new Call(kind, null, null, root, 0, Shapes.FLAT, 0, null);
    }

    /** Returns this call along a dimension, which then pins down the shape of a part. */
    public Call along(int dimension, long[] part) {
        return new Call(kind, dtype, op, root, count, part, dimension, counts);
    }

    /** The other ranks' parts go into, or come out of, the root's whole, so that speaks for a root whose own part is flat. */
    private static Call rooted(Kind kind, Region part, @Nullable Region whole, int root) {
        long[] shape = part.shape();
        if (Shapes.hasRows(shape)) {
            shape = Objects.requireNonNull(Shapes.cut(shape, 1));
        } else if (whole != null && Shapes.hasRows(whole.shape())) {
            long[] cut = Shapes.cut(whole.shape(), (int) (whole.count() / part.count()));
            // A single row is as good as flat.
            shape = cut != null && cut[0] > 1 ? cut : shape;
        }
        return new Call(kind, part.dtype(), null, root, part.count(), shape, 0, null);
    }

    /** As in {@link #rooted}, for a call with counts. An empty part has no rows to speak of either. */
    private static Region speakerOf(Region part, @Nullable Region whole) {
        return whole == null || (part.bytes() > 0 && Shapes.hasRows(part.shape())) ? part : whole;
    }

    private static Call uneven(Kind kind, Region tensor, int root, Counts counts) {
        return new Call(kind, tensor.dtype(), null, root, 0, rowsOf(tensor), 0, counts);
    }

    private static long[] rowsOf(Region tensor) {
        return Shapes.hasRows(tensor.shape()) ? Shapes.withLength(tensor.shape(), 0) : Shapes.FLAT;
    }

    /** Returns whether it has an operator, and a tensor like the given one. */
    public boolean reduces(Region tensor, Operator operator) {
        return op == operator && dtype == tensor.dtype() && Arrays.equals(shape, tensor.shape());
    }

    long code() {
        return kind.ordinal()
                | (dtype == null ? 0L : dtype.ordinal() + 1L) << 6
                | (op == null ? 0L : op.ordinal() + 1L) << 10
                | (root + 1L) << 14;
    }

    /** Returns one word for the count, the shape and the caller's role. Ranks agree if theirs are equal or, with counts, add up to zero. */
    long digest(ThreadRole role) {
        long digest = count ^ Hashing.mix(role.digest());
        if (shape.length != 1) {
            digest = Hashing.mix(~digest + dim);
            for (long length : shape) {
                digest = Hashing.mix(digest + length + 1);
            }
        }
        return counts == null ? digest : counts.checksum(digest);
    }

    static Call decode(long code, long count, long[] shape, int dim) {
        int dtype = (int) (code >> 6) & 0xF;
        int op = (int) (code >> 10) & 0xF;
        return new Call(
                Kind.values()[(int) code & 0x1F],
                dtype == 0 ? null : Datatype.values()[dtype - 1],
                op == 0 ? null : Operator.values()[op - 1],
                (int) (code >> 14) - 1,
                count,
                shape,
                dim,
                null);
    }

    @Override
    public String method() {
        return kind.method;
    }

    @Override
    public String arguments() {
        StringJoiner text = new StringJoiner(", ");
        if (dtype != null && kind.uneven) {
            text.add((shape.length == 1 ? dtype : Shapes.describe(dtype, shape).replace("[0", "[*")) + " with counts");
        } else if (dtype != null) {
            boolean parts = switch (kind) {
                case REDUCE_SCATTER, ALL_GATHER, GATHER, SCATTER, ALL_TO_ALL -> true;
                default -> false;
            };
            text.add(Shapes.describe(dtype, shape.length == 1 ? new long[] {count} : shape)
                    + (parts ? " per rank" : ""));
        }
        if (op != null) {
            text.add(op.toString());
        } else if (kind == Kind.ALL_REDUCE || kind == Kind.REDUCE || kind == Kind.SCAN) {
            text.add("a Combiner");
        }
        if (root != NO_ROOT) {
            text.add("root=" + root);
        }
        if (dim != 0) {
            text.add("dim=" + dim);
        }
        return text.toString();
    }

    @Override
    public String toString() {
        return kind.method + "(" + arguments() + ")";
    }
}
