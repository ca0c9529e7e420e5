package io.rankwire.internal.collective;

import io.rankwire.MismatchException;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Communicator;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.Region;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A collective that starts by making sure that all ranks have made the same call.
 *
 * <p>The check is a dissemination barrier: in round k a rank sends to the rank 2^k above it and receives from the one 2^k
 * below, so after ceil(log2(size)) rounds it has heard from all. Each message carries the least and the greatest
 * {@link Signature} heard so far. If those two agree, all do; if not, every rank names the same two.
 */
abstract class AgreedCollective extends Collective {
    private static final int WORDS = 4;
    private static final long MESSAGE_BYTES = WORDS * Long.BYTES;

    /** The outgoing message, then the incoming one. */
    private final long[] words = new long[2 * WORDS];

    private final Block messages = Block.wrap(MemorySegment.ofArray(words));
    private Signature least;
    private Signature greatest;
    private int distance = 1;
    private boolean agreed;

    AgreedCollective(Communicator group, @Nullable Region tensor, boolean blocking, Signature signature) {
        super(group, tensor, blocking);
        least = signature;
        greatest = signature;
    }

    /** Runs the next round after the check. Returns false when the collective is complete. */
    abstract boolean nextAgreedRound();

    @Override
    protected final boolean nextRound() {
        if (agreed) {
            return nextAgreedRound();
        }
        if (distance > 1) {
            Signature low = Signature.read(words, WORDS);
            Signature high = Signature.read(words, WORDS + 2);
            least = low.compareTo(least) < 0 ? low : least;
            greatest = high.compareTo(greatest) > 0 ? high : greatest;
        }
        if (distance < size()) {
            least.write(words, 0);
            greatest.write(words, 2);
            send((rank() + distance) % size(), messages, 0, MESSAGE_BYTES);
            receive(Math.floorMod(rank() - distance, size()), messages, MESSAGE_BYTES, MESSAGE_BYTES);
            distance *= 2;
            return true;
        }
        if (!least.agreesWith(greatest)) {
            throw new MismatchException(subject() + " failed, because the ranks disagree: rank " + least.rank()
                    + " called " + least.describe() + ", and rank " + greatest.rank() + " called " + greatest.describe()
                    + "; every rank of a group must make the same collective calls in the same order");
        }
        agreed = true;
        return nextAgreedRound();
    }
}
