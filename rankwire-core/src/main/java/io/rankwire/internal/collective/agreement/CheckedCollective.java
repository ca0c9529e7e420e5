package io.rankwire.internal.collective.agreement;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.p2p.Communicator;

/** A collective that starts with a {@link CallCheck}. */
public abstract class CheckedCollective extends Collective {
    /** What its schedule carries out. */
    public final Call call;

    private Call declared;

    protected CheckedCollective(Communicator group, Call call, Operands operands, boolean blocking) {
        super(group, operands, blocking);
        this.call = call;
        this.declared = call;
    }

    /** Returns a collective of some {@link Schedules} as what it is. */
    public static CheckedCollective of(Collective scheduled) {
        return (CheckedCollective) scheduled;
    }

    /**
     * Has it stand for the call that the program made, which the ranks then compare and reports show. If the ranks agree on that, it
     * must follow that they agree on this one.
     */
    public final CheckedCollective declare(Call made) {
        declared = made;
        return this;
    }

    @Override
    protected final Call signature() {
        return declared;
    }
}
