package io.rankwire.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.internal.device.Plan;
import io.rankwire.internal.engine.Operands;
import io.rankwire.internal.memory.Hashing;
import io.rankwire.internal.memory.Region;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * {@code gather}, {@code scatter} and {@code allToAll}, with or without counts: each part goes straight to its rank, all in
 * one round, unless its sender's input came with the opening.
 *
 * <p>Calls with counts are checked by a sum, which keeps the opening small: a rank adds a hash for each part that it sends,
 * and subtracts one for each that it expects. Only if the total is not zero do the ranks exchange the counts themselves, to
 * name the pair that disagrees.
 */
class Exchange extends Algorithm {
    final Parts sends;
    final Parts receives;

    private final long inputBytes;
    private final boolean inPlace;
    private @Nullable Opening inquiry;

    Exchange(Algorithms shared, Call call, Operands operands, Parts sends, Parts receives, boolean blocking) {
        super(shared, call, operands, blocking);
        Region input = operands.input();
        this.inputBytes = input == null ? 0 : input.bytes();
        this.inPlace = operands.isInPlace();
        this.sends = sends;
        this.receives = receives;
    }

    static long checksum(int rank, Parts sends, Parts receives) {
        long sum = 0;
        for (int other = 0; other < sends.bytes.length; other++) {
            sum += hash(rank, other, sends.bytes[other]) - hash(other, rank, receives.bytes[other]);
        }
        return sum;
    }

    private static long hash(int src, int dst, long bytes) {
        return Hashing.mix(Hashing.mix((long) src << 32 | dst) + bytes);
    }

    @Override
    final @Nullable MemorySegment attachment() {
        // A receiver could not find its part in a whole input that is cut unevenly, and only the root reads a gather's.
        boolean useless = !Opening.isDirect(size())
                && (call.kind() == Kind.UNEVEN_SCATTER || call.kind() == Kind.UNEVEN_ALL_TO_ALL);
        boolean ownOnly = (call.kind() == Kind.GATHER || call.kind() == Kind.UNEVEN_GATHER) && rank() == call.root();
        return useless || ownOnly ? null : inputIfSmall(inputBytes);
    }

    @Override
    final Parts shares() {
        return sends;
    }

    @Override
    final boolean run(Opening opened, int number) {
        if (inquiry != null || (number == 0 && !isBalanced(opened))) {
            return inquire();
        }
        if (number == 0) {
            takeLocalParts(opened);
        }
        return move(opened, number);
    }

    /** Moves the parts that no attachment holds. */
    boolean move(Opening opened, int number) {
        for (int step = 1; step < size(); step++) {
            int src = Math.floorMod(rank() - step, size());
            if (travels(opened, src)) {
                rounds.receive(src, output(), receives.offsets[src], receives.bytes[src]);
            }
            int dst = (rank() + step) % size();
            if (sends.bytes[dst] > 0 && !opened.hasAttachment(rank())) {
                rounds.send(dst, input(), sends.offsets[dst], sends.bytes[dst]);
            }
        }
        return false;
    }

    /** Returns whether this rank's part from another needs a message. */
    final boolean travels(Opening opened, int src) {
        return receives.bytes[src] > 0 && !opened.hasAttachment(src);
    }

    private void takeLocalParts(Opening opened) {
        boolean cut = call.kind() == Kind.SCATTER || call.kind() == Kind.ALL_TO_ALL;
        for (int src = 0; src < size(); src++) {
            long bytes = receives.bytes[src];
            if (bytes == 0 || (src == rank() && inPlace)) {
                continue;
            }
            if (opened.hasAttachment(src)) {
                output().put(receives.offsets[src], opened.attachment(src, cut ? opened.shareOffset(bytes) : 0, bytes));
            } else if (src == rank()) {
                rounds.copy(input(), sends.offsets[src], output(), receives.offsets[src], bytes);
            }
        }
    }

    @Override
    final List<Plan.Part> plannedParts(boolean sent) {
        return Offload.parts(sent ? sends : receives, inPlace ? rank() : -1);
    }

    private boolean inquire() {
        if (inquiry == null) {
            long[] counts = Arrays.copyOf(sends.bytes, 2 * size());
            System.arraycopy(receives.bytes, 0, counts, size(), size());
            inquiry = Opening.of(rounds, rank(), size(), call, MemorySegment.ofArray(counts));
        }
        if (inquiry.nextRound()) {
            return true;
        }
        int elementBytes = Objects.requireNonNull(call.dtype()).byteSize();
        for (int src = 0; src < size(); src++) {
            for (int dst = 0; dst < size(); dst++) {
                long sent = word(inquiry, src, dst) / elementBytes;
                long expected = word(inquiry, dst, size() + src) / elementBytes;
                if (sent != expected) {
                    throw disagreement("rank " + src + " sends " + sent + " elements to rank " + dst
                            + ", which expects " + expected);
                }
            }
        }
        throw disagreement("their counts do not add up");
    }

    private static long word(Opening opened, int member, long index) {
        return opened.attachment(member, index * Long.BYTES, Long.BYTES).get(JAVA_LONG_UNALIGNED, 0);
    }
}
