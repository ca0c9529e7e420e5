package io.rankwire.internal.collective;

import io.rankwire.DType;
import io.rankwire.ReduceOp;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * What all ranks must agree on about a collective.
 *
 * @param root the root, or {@link #NO_ROOT}
 * @param count the elements of the tensor, or of one rank's part of it. For a call that takes counts it is a checksum of
 *     them, and the ranks agree if theirs add up to zero.
 */
@SuppressWarnings("EnumOrdinal")
record Call(Kind kind, @Nullable DType dtype, @Nullable ReduceOp op, int root, long count) {
    static final int NO_ROOT = -1;

    /** The room for {@link #code}, which is {@code kind:6 dtype:4 op:4 root:17} from the lowest bit up; 18 bits for 8 ranks. */
    static final int CODE_BITS = 40;

    long code() {
        return kind.ordinal()
                | (dtype == null ? 0L : dtype.ordinal() + 1L) << 6
                | (op == null ? 0L : op.ordinal() + 1L) << 10
                | (root + 1L) << 14;
    }

    static Call decode(long code, long count) {
        int dtype = (int) (code >> 6) & 0xF;
        int op = (int) (code >> 10) & 0xF;
        return new Call(
                Kind.values()[(int) code & 0x3F],
                dtype == 0 ? null : DType.values()[dtype - 1],
                op == 0 ? null : ReduceOp.values()[op - 1],
                (int) (code >> 14) - 1,
                count);
    }

    String arguments() {
        StringJoiner text = new StringJoiner(", ");
        if (dtype != null) {
            boolean parts = kind != Kind.BROADCAST && kind != Kind.ALL_REDUCE && kind != Kind.REDUCE;
            text.add(kind.uneven ? dtype + " with counts" : dtype + "[" + count + "]" + (parts ? " per rank" : ""));
        }
        if (op != null) {
            text.add(op.toString());
        }
        if (root != NO_ROOT) {
            text.add("root=" + root);
        }
        return text.toString();
    }

    /** Returns the call without what may differ between ranks that agree. */
    @Override
    public String toString() {
        return kind.method + "(" + arguments() + ")";
    }
}
