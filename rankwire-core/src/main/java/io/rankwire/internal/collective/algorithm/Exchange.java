package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.memory.storage.Region;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code gather}, {@code scatter} and {@code allToAll}, with or without counts: each part goes straight to its rank, all in
 * one round, unless its sender's input came with the agreement.
 */
class Exchange extends Algorithm {
    final Parts sends;
    final Parts receives;

    private final long inputBytes;
    private final boolean inPlace;

    Exchange(Algorithms shared, Call call, Operands operands, Parts sends, Parts receives, boolean blocking) {
        super(shared, call, operands, blocking);
        Region input = operands.input();
        this.inputBytes = input == null ? 0 : input.bytes();
        this.inPlace = operands.isInPlace();
        this.sends = sends;
        this.receives = receives;
    }

    @Override
    final @Nullable MemorySegment attachment() {
        // A receiver could not find its part in a whole input that is cut unevenly, and only the root reads a gather's.
        boolean useless = !Agreement.isDirect(size())
                && (call.kind() == Kind.UNEVEN_SCATTER || call.kind() == Kind.UNEVEN_ALL_TO_ALL);
        boolean ownOnly = (call.kind() == Kind.GATHER || call.kind() == Kind.UNEVEN_GATHER) && rank() == call.root();
        return useless || ownOnly ? null : inputIfSmall(inputBytes);
    }

    @Override
    final Parts shares() {
        return sends;
    }

    @Override
    final boolean run(Agreement agreed, int number) {

        if (number == 0) {
            takeLocalParts(agreed);
        }
        return move(agreed, number);
    }

    /** Moves the parts that no attachment holds. */
    boolean move(Agreement agreed, int number) {
        for (int step = 1; step < size(); step++) {
            int src = Math.floorMod(rank() - step, size());
            if (travels(agreed, src)) {
                rounds.receive(src, output(), receives.offsets[src], receives.bytes[src]);
            }
            int dst = (rank() + step) % size();
            if (sends.bytes[dst] > 0 && !agreed.hasAttachment(rank())) {
                rounds.send(dst, input(), sends.offsets[dst], sends.bytes[dst]);
            }
        }
        return false;
    }

    /** Returns whether this rank's part from another needs a message. */
    final boolean travels(Agreement agreed, int src) {
        return receives.bytes[src] > 0 && !agreed.hasAttachment(src);
    }

    private void takeLocalParts(Agreement agreed) {
        boolean cut = call.kind() == Kind.SCATTER || call.kind() == Kind.ALL_TO_ALL;
        for (int src = 0; src < size(); src++) {
            long bytes = receives.bytes[src];
            if (bytes == 0 || (src == rank() && inPlace)) {
                continue;
            }
            if (agreed.hasAttachment(src)) {
                output().put(receives.offsets[src], agreed.attachment(src, cut ? agreed.shareOffset(bytes) : 0, bytes));
            } else if (src == rank()) {
                rounds.copy(input(), sends.offsets[src], output(), receives.offsets[src], bytes);
            }
        }
    }

    @Override
    final List<Plan.Part> plannedParts(boolean sent) {
        return Offload.parts(sent ? sends : receives, inPlace ? rank() : -1);
    }
}
