package io.rankwire.internal.collective;

import io.rankwire.DType;
import io.rankwire.ReduceOp;

/** What all ranks must agree on about a collective, packed into two words, and the rank that says so. */
@SuppressWarnings("EnumOrdinal")
record Signature(long call, long count, int rank) implements Comparable<Signature> {
    /** The collectives. The ordinals travel between ranks, so new ones go at the end. */
    enum Kind {
        BARRIER("barrier"),
        ALL_REDUCE("allReduce");

        final String method;

        Kind(String method) {
            this.method = method;
        }
    }

    static Signature barrier(int rank) {
        return new Signature(Kind.BARRIER.ordinal(), 0, rank);
    }

    static Signature allReduce(DType dtype, long count, ReduceOp op, int rank) {
        return new Signature(Kind.ALL_REDUCE.ordinal() | dtype.ordinal() << 8 | op.ordinal() << 16, count, rank);
    }

    static Signature read(long[] words, int at) {
        return new Signature(words[at] >>> 16, words[at + 1], (int) (words[at] & 0xFFFF));
    }

    void write(long[] words, int at) {
        words[at] = call << 16 | rank;
        words[at + 1] = count;
    }

    boolean agreesWith(Signature other) {
        return call == other.call && count == other.count;
    }

    @Override
    public int compareTo(Signature other) {
        if (call != other.call) {
            return Long.compare(call, other.call);
        }
        return count != other.count ? Long.compare(count, other.count) : Integer.compare(rank, other.rank);
    }

    String describe() {
        Kind kind = Kind.values()[(int) call & 0xFF];
        if (kind == Kind.BARRIER) {
            return kind.method + "()";
        }
        return kind.method + "(" + DType.values()[(int) call >> 8 & 0xFF] + "[" + count + "], "
                + ReduceOp.values()[(int) call >> 16 & 0xFF] + ")";
    }
}
