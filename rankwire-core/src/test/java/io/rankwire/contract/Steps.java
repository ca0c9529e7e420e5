package io.rankwire.contract;

import io.rankwire.DType;
import io.rankwire.ProcessGroup;
import io.rankwire.Tensor;
import java.time.Duration;
import java.util.List;

/** The small steps and sizes that many scenarios share. */
final class Steps {
    static final int KIB = 1 << 10;
    static final int MIB = 1 << 20;

    /** Larger than any message that travels in one piece. */
    static final int LARGE = 4 * MIB + 3;

    /** One size for each way in which a message may travel. */
    static final List<Integer> SIZES = List.of(8, 3_000, 100_000, 300_000, LARGE);

    /** How long a test watches for something that must not happen. A slow machine can only make it miss a bug. */
    static final Duration A_WHILE = Duration.ofMillis(150);

    private static final int NUDGE_TAG = 999_999_999;

    private Steps() {}

    static Tensor number(long value) {
        return Tensor.wrap(new long[] {value});
    }

    /** Returns a tensor that can receive a {@link #number}. */
    static Tensor slot() {
        return number(-1);
    }

    static long recvNumber(ProcessGroup group, int src, int tag) {
        Tensor slot = slot();
        group.recv(slot, src, tag);
        return slot.getLong(0);
    }

    /** Tells a peer that this rank has come this far. It arrives after the envelopes of all earlier sends to it. */
    static void nudge(ProcessGroup group, int dst) {
        group.send(Tensor.zeros(DType.BOOL), dst, NUDGE_TAG);
    }

    static void awaitNudge(ProcessGroup group, int src) {
        group.recv(Tensor.zeros(DType.BOOL), src, NUDGE_TAG);
    }

    static int next(ProcessGroup group) {
        return (group.rank() + 1) % group.size();
    }

    static int previous(ProcessGroup group) {
        return (group.rank() + group.size() - 1) % group.size();
    }
}
