package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Borrowed;
import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Signature;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Has the survivors of a group agree on who is lost, although more may die meanwhile, and lets at most one side of a split
 * network go on. It relies on the engine: a message from a rank either comes, or that rank is known to be lost.
 *
 * <p>First everybody tells everybody whom it has lost, and proposes the union. Then each rank waits for the decisions of
 * all lower ranks, adopts the highest one's that came, and tells everybody. The lowest rank that lives through this
 * reaches everybody above it, so all later decisions equal its own.
 *
 * <p>A lost rank may be alive, and deciding otherwise. So at last each rank counts its supporters, who told it the same
 * decision. They must outnumber their rivals, who are all the other members that are not known to have retired. A tie goes
 * to the side with the lowest rank. A rank that knows that it was given up takes part only to retire.
 *
 * <p>Each member also proposes a number. The decision holds the bitwise union of the proposals, and that of their
 * complements, which together show whether all were equal.
 *
 * <pre>
 *   a decision:  a bit for each member that is lost | 32 bits of the union | 32 of the complements' union
 *   a message:   a decision | a bit for each member that has retired
 * </pre>
 */
final class Shrink extends Collective {
    private record Method(String method) implements Signature {
        @Override
        public String series() {
            return "shrink";
        }
    }

    private final Signature signature;
    private final Map<Integer, Borrowed> expected = new TreeMap<>();
    private final NavigableMap<Integer, BitSet> decisions = new TreeMap<>();
    private final BitSet retired = new BitSet();
    private BitSet decision = new BitSet();
    private @Nullable String refusal;
    private int round;

    /** Creates one for the given method of the API. */
    Shrink(Communicator group, String method, int proposal) {
        super(group, Operands.NONE, true);
        this.signature = new Method(method);
        for (int bit = 0; bit < Integer.SIZE; bit++) {
            decision.set(size() + bit + ((proposal >>> bit & 1) == 1 ? 0 : Integer.SIZE));
        }
    }

    @Override
    protected boolean nextRound() {
        NavigableMap<Integer, BitSet> heard = takeMessages();
        if (round < 3) {
            addOwnLosses();
        }
        switch (round++) {
            case 0 -> {
                tellAll();
                listen(member -> member != rank());
            }
            case 1 -> {
                heard.values().forEach(decision::or);
                listen(member -> member < rank());
            }
            case 2 -> {
                decisions.putAll(heard);
                decision = heard.isEmpty() ? decision : heard.lastEntry().getValue();
                tellAll();
                listen(member -> member > rank());
            }
            default -> {
                decisions.putAll(heard);
                refusal = judge();
                return false;
            }
        }
        return true;
    }

    private boolean isLost(int member) {
        return group.hasLeft(group.member(member));
    }

    private boolean hasRetired(int member) {
        return group.hasRetired(group.member(member));
    }

    private boolean wasEvictedBy(int member) {
        return group.member(member).hasEvictedUs();
    }

    /** Notes that the program is told of a member's loss, and so knows that messages to it may be lost too. */
    private void noteLossReported(int member) {
        engine.undelivered.onLostElsewhere(group.worldRank(member));
        engine.undelivered.onReported(group.worldRank(member));
    }

    private IntStream members(IntPredicate test) {
        return IntStream.range(0, size()).filter(test);
    }

    /** What a rank that was given up has lost is no reason for the others to lose it too. */
    private void addOwnLosses() {
        members(this::hasRetired).forEach(retired::set);
        if (members(this::wasEvictedBy).findAny().isPresent()) {
            decision.set(rank());
            retired.set(rank());
        } else {
            members(this::isLost).forEach(decision::set);
        }
    }

    private void tellAll() {
        BitSet bits = (BitSet) decision.clone();
        retired.stream().forEach(member -> bits.set(decisionBits() + member));
        Operand message = rounds.scratch(messageBytes());
        message.put(0, MemorySegment.ofArray(Arrays.copyOf(bits.toByteArray(), messageBytes())));
        members(member -> member != rank()).forEach(member -> rounds.send(member, message, 0, messageBytes()));
    }

    private void listen(IntPredicate whom) {
        members(whom).forEach(member -> expected.put(member, rounds.receiveAny(member, messageBytes())));
    }

    private int decisionBits() {
        return size() + 2 * Integer.SIZE;
    }

    private int messageBytes() {
        return Math.ceilDiv(decisionBits() + size(), Byte.SIZE);
    }

    /** Notes who has retired, and returns the decision of each rank that was heard. */
    private NavigableMap<Integer, BitSet> takeMessages() {
        NavigableMap<Integer, BitSet> heard = new TreeMap<>();
        expected.forEach((member, loan) -> {
            if (loan.wasDelivered()) {
                BitSet bits = BitSet.valueOf(loan.memory().toArray(ValueLayout.JAVA_BYTE));
                heard.put(member, bits.get(0, decisionBits()));
                retired.or(bits.get(decisionBits(), decisionBits() + size()));
            }
        });
        expected.clear();
        return heard;
    }

    /** Returns why this rank must not go on, if it must not. */
    private @Nullable String judge() {
        members(this::hasRetired).forEach(retired::set);
        decisions.forEach((member, theirs) -> {
            if (theirs.get(rank())) {
                group.member(member).noteEviction();
            }
        });
        members(decision::get).forEach(this::noteLossReported);
        if (decision.get(rank()) || members(this::wasEvictedBy).findAny().isPresent()) {
            return "a peer gave this rank up for lost, so the others go on without it. Let this process end";
        }
        IntPredicate supports = this::supports;
        if (members(supports.negate()).allMatch(retired::get)) {
            return null;
        }
        // One that retired only after the decision may have supported the other side before that.
        int[] rivals = members(supports.negate().and(member -> !(decision.get(member) && retired.get(member))))
                .toArray();
        int[] supporters = members(supports).toArray();
        if (supporters.length > rivals.length || (supporters.length == rivals.length && supporters[0] < rivals[0])) {
            return null;
        }
        return Words.ranks(Arrays.stream(rivals).boxed().toList())
                + " may only be cut off, and going on as the job. Only the larger side may do that, or of equal ones that"
                + " with the lowest rank, and this side has just "
                + Words.ranks(Arrays.stream(supporters).boxed().toList())
                + ". Let this process end, and if the others have ended too, start the job again";
    }

    private boolean supports(int member) {
        return member == rank() || (!decision.get(member) && decision.equals(decisions.get(member)));
    }

    /** Returns why this rank has no place in the new group, if it has none. This and the rest are for after the end. */
    @Nullable
    Failure refusal() {
        return refusal == null ? null : new Failure(subject() + " failed, because " + refusal);
    }

    /** Takes the lock to make the group of those that are left. */
    Communicator survivors() {
        return group.subgroup(members(member -> !decision.get(member)).toArray(), 2 * number() + 1);
    }

    /** Returns whether every member has told this rank that nobody is lost. */
    boolean isSupportedByAll() {
        return refusal == null && IntStream.range(0, size()).allMatch(this::supports);
    }

    /** Returns the bitwise union of the proposals. */
    int union() {
        return word(size());
    }

    /** Throws unless all made the same proposal. */
    void checkUnanimous() {
        if ((union() & word(size() + Integer.SIZE)) != 0) {
            throw new Failure.Mismatch(subject() + " failed, because another rank made a different call; all must call"
                    + " shrink(), or all repair(), or all grow() with one size");
        }
    }

    private int word(int fromBit) {
        long[] words = decision.get(fromBit, fromBit + Integer.SIZE).toLongArray();
        return words.length == 0 ? 0 : (int) words[0];
    }

    @Override
    protected boolean survivesLosses() {
        return true;
    }

    @Override
    protected Signature signature() {
        return signature;
    }
}
