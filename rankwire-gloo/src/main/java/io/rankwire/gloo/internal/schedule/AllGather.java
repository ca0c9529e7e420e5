package io.rankwire.gloo.internal.schedule;

import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Parts;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A ring of size - 1 steps. In each, a rank passes the block that it got last to the next rank, as two halves. Gloo has only
 * equal blocks, so unequal parts are padded with zeros to the largest, as {@code all_gather_object} pads them.
 */
final class AllGather extends Schedule {
    private final Parts parts;
    private final long blockBytes;
    private final boolean inPlace;
    private final boolean even;
    private @Nullable Operand paddedBlocks;
    private boolean begun;
    private int step;

    AllGather(GlooSchedules shared, Call call, Operands operands, Parts parts, boolean blocking) {
        super(shared, call, operands, blocking);
        long largest = 0;
        for (long bytes : parts.bytes) {
            largest = Math.max(largest, bytes);
        }
        this.parts = parts;
        this.blockBytes = largest;
        this.inPlace = operands.isInPlace();
        this.even = Arrays.stream(parts.bytes).allMatch(bytes -> bytes == blockBytes);
    }

    @Override
    protected void prepare() {
        if (!even) {
            long own = parts.bytes[rank()];
            paddedBlocks = rounds.largeScratch(size() * blockBytes);
            paddedBlocks.slice(rank() * blockBytes + own, blockBytes - own).fill((byte) 0);
        }
    }

    @Override
    boolean run() {
        if (blockBytes == 0) {
            return false;
        }
        return paddedBlocks == null ? nextEvenRound() : nextPaddedRound(paddedBlocks);
    }

    private boolean nextEvenRound() {
        if (step == 0 && !inPlace) {
            rounds.copy(input(), 0, output(), rank() * blockBytes, blockBytes);
        }
        if (size() > 1) {
            pass(step == 0 ? input() : output(), step == 0 ? 0 : neighbour(-step) * blockBytes, output());
        }
        return step < size() - 1;
    }

    private boolean nextPaddedRound(Operand padded) {
        if (!begun) {
            begun = true;
            rounds.copy(input(), 0, padded, rank() * blockBytes, parts.bytes[rank()]);
            return true;
        }
        if (step < size() - 1) {
            pass(padded, neighbour(-step) * blockBytes, padded);
            return true;
        }
        for (int member = 0; member < size(); member++) {
            rounds.copy(padded, member * blockBytes, output(), parts.offsets[member], parts.bytes[member]);
        }
        return false;
    }

    private void pass(Operand from, long offset, Operand blocks) {
        long half = blockBytes / 2;
        long target = neighbour(- ++step) * blockBytes;
        receive(neighbour(-1), blocks, target, half);
        receive(neighbour(-1), blocks, target + half, blockBytes - half);
        send(neighbour(1), from, offset, half);
        send(neighbour(1), from, offset + half, blockBytes - half);
    }
}
