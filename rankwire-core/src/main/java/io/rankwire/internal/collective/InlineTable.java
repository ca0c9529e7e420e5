package io.rankwire.internal.collective;

import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.p2p.MatchTable;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Files one group's {@link InlineRound}s by collective and round until all members have been heard. A frame's label is
 * {@code member:3 round:1 code:20}, from the lowest bit up. One bit tells rounds apart, since nobody is more than a round ahead.
 */
public final class InlineTable {
    private static final int ROUND_SHIFT = 3;
    private static final int CODE_SHIFT = 4;

    /** The objects that a rank's groups keep for reuse. */
    static final class Spares {
        private static final int MAX_SPARES = 4;

        private @Nullable InlineRound first;
        private int count;
        private int limit = MAX_SPARES;

        InlineRound take() {
            InlineRound round = first;
            if (round == null) {
                return new InlineRound();
            }
            first = round.other;
            count--;
            return round;
        }

        void give(InlineRound round) {
            if (count < limit) {
                round.other = first;
                first = round;
                count++;
            } else {
                round.freeRoom();
            }
        }

        /** Frees them, and keeps none from now on. */
        void close() {
            limit = 0;
            while (first != null) {
                take().freeRoom();
            }
        }
    }

    private final MatchTable<InlineRound> open = new MatchTable<>();
    private final Spares spares;

    /** Mostly one is open at a time. It stays out of the table, whose entries are garbage. */
    private @Nullable InlineRound lone;

    private int loneTag;
    private int loneParity;

    InlineTable(Spares spares) {
        this.spares = spares;
    }

    public static int label(int member, int round, int code) {
        return member | (round & 1) << ROUND_SHIFT | code << CODE_SHIFT;
    }

    /** Records what a member has said, this rank included, and returns its round. */
    @NotInlined
    InlineRound record(int tag, int label, long value, MemorySegment buffer, long offset, int length) {
        int member = label & (InlineRound.MAX_MEMBERS - 1);
        InlineRound round = open(tag, label >> ROUND_SHIFT & 1);
        if (round.has(member)) {
            throw heardTwice(member);
        }
        round.record(member, label >>> CODE_SHIFT, value, buffer, offset, length);
        return round;
    }

    /** Returns a collective's present round of some parity, which is new if nobody has been heard in it. */
    @NotInlined
    InlineRound open(int tag, int parity) {
        if (lone != null && loneTag == tag && loneParity == parity) {
            return lone;
        }
        InlineRound round = open.oldest(0, parity, tag);
        if (round == null && lone == null) {
            round = spares.take();
            lone = round;
            loneTag = tag;
            loneParity = parity;
        } else if (round == null) {
            round = spares.take();
            round.entry = open.add(0, parity, tag, round);
        }
        return round;
    }

    private static ProtocolViolation heardTwice(int member) {
        return new ProtocolViolation("a second frame from rank " + member + " in one round");
    }

    /** Lets nothing more into a round. */
    void remove(InlineRound round) {
        MatchTable.Entry<InlineRound> entry = round.entry;
        if (entry != null) {
            open.remove(entry);
            round.entry = null;
        } else if (round.equals(lone)) {
            lone = null;
        }
        round.waiter = null;
    }

    void recycle(InlineRound round) {
        remove(round);
        round.clear();
        spares.give(round);
    }

    /** Drops the rounds of collectives that this rank will never call, because the group is closed. */
    void discardUnjoined() {
        List<InlineRound> all = new ArrayList<>();
        open.forEach(all::add);
        if (lone != null) {
            all.add(lone);
        }
        all.stream().filter(round -> !round.joined).forEach(this::recycle);
    }
}
