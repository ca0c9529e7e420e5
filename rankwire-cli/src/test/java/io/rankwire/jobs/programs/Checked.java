package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** Traffic whose every byte is checked. Wrong data is an {@link AssertionError}, which no program catches. */
final class Checked {
    private static final int TAG = 99;

    private Checked() {}

    /** Throws unless every element of an int32 tensor has the value. */
    static void expect(Tensor tensor, long value) {
        MemorySegment bytes = tensor.readOnlySegment();
        long rest = bytes.byteSize() - Integer.BYTES;
        // All elements are equal if the tensor equals itself shifted by one.
        long mismatch = bytes.asSlice(0, rest).mismatch(bytes.asSlice(Integer.BYTES, rest));
        if (tensor.getLong(0) != value || mismatch >= 0) {
            long index = tensor.getLong(0) != value ? 0 : mismatch / Integer.BYTES + 1;
            throw new AssertionError("wrong data: " + tensor.getLong(index) + " at " + index + ", not " + value);
        }
    }

    /** Receives int32 values, into a tensor that the library allocates where the backend can. */
    static Tensor receive(ProcessGroup group, int peer, int tag, int count) {
        if (!"gloo".equals(System.getenv("RANKWIRE_BACKEND"))) {
            return group.recvNew(peer, tag).tensor();
        }
        Tensor tensor = Tensor.zeros(DType.INT32, count);
        group.recv(tensor, peer, tag);
        return tensor;
    }

    /** Sends a small and a large tensor between every two ranks, then reduces one. */
    static void talk(ProcessGroup group) {
        for (int count : new int[] {1, 100_000}) {
            Tensor mine = Tensor.full(DType.INT32, group.rank() + 1, count);
            List<Request> sends = new ArrayList<>();
            for (int peer = 0; peer < group.size(); peer++) {
                sends.add(group.isend(mine, peer, TAG));
            }
            try {
                for (int peer = 0; peer < group.size(); peer++) {
                    try (Tensor theirs = receive(group, peer, TAG, count)) {
                        expect(theirs, peer + 1);
                    }
                }
            } finally {
                // A cut link loses several peers, and a send that fails unseen would fail the close.
                Request.awaitAll(sends);
            }
            group.allReduce(mine, ReduceOp.SUM);
            expect(mine, group.size() * (group.size() + 1L) / 2);
            mine.close();
        }
    }
}
