package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Buffer;
import io.rankwire.internal.engine.Collective;
import io.rankwire.internal.engine.Communicator;
import io.rankwire.internal.engine.Loan;
import io.rankwire.internal.engine.Operands;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Has the survivors of a group agree on who is lost, although more may die meanwhile. It relies on the engine: a message
 * from a rank either comes, or that rank is known to be lost.
 *
 * <p>First everybody tells everybody whom it has lost, and proposes the union. Then each rank waits for the decisions of
 * all lower ranks, adopts the highest one's that came, and passes it to all higher ranks. The lowest rank that lives through
 * this reaches everybody above it, so all later decisions equal its own.
 */
final class Shrink extends Collective {
    private final Map<Integer, Loan> heard = new TreeMap<>();
    private BitSet lost = new BitSet();
    private int round;

    Shrink(Communicator group) {
        super(group, Operands.NONE, true);
    }

    @Override
    protected boolean nextRound() {
        addKnownLosses();
        Stream<BitSet> reports =
                heard.values().stream().filter(rounds::wasDelivered).map(this::read);
        if (round == 0) {
            tell(member -> member != rank());
            listen(member -> member != rank());
        } else if (round == 1) {
            reports.forEach(lost::or);
            listen(member -> member < rank());
        } else {
            lost = reports.reduce(lost, (_, higher) -> higher);
            tell(member -> member > rank());
        }
        return ++round < 3;
    }

    private void addKnownLosses() {
        IntStream.range(0, size()).filter(this::isLost).forEach(lost::set);
    }

    private void tell(IntPredicate whom) {
        int bytes = setBytes();
        Buffer message = rounds.scratch(bytes);
        message.put(0, MemorySegment.ofArray(Arrays.copyOf(lost.toByteArray(), bytes)));
        IntStream.range(0, size()).filter(whom).forEach(member -> rounds.send(member, message, 0, bytes));
    }

    private void listen(IntPredicate whom) {
        heard.clear();
        IntStream.range(0, size())
                .filter(whom)
                .forEach(member -> heard.put(member, rounds.receiveAny(member, setBytes())));
    }

    private int setBytes() {
        return Math.ceilDiv(size(), Byte.SIZE);
    }

    private BitSet read(Loan loan) {
        return BitSet.valueOf(loan.memory().toArray(ValueLayout.JAVA_BYTE)).get(0, size());
    }

    /** Returns the decision, after the collective has ended. */
    int[] survivors() {
        return IntStream.range(0, size()).filter(member -> !lost.get(member)).toArray();
    }

    @Override
    protected boolean survivesLosses() {
        return true;
    }

    @Override
    protected String kind() {
        return "shrink";
    }

    @Override
    protected String arguments() {
        return "";
    }
}
