package io.rankwire.internal.collective;

import io.rankwire.internal.engine.Communicator;

/** A barrier is the check that all ranks have made the same call, and nothing more. */
public final class Barrier extends AgreedCollective {
    public Barrier(Communicator group, boolean blocking) {
        super(group, null, blocking, Signature.barrier(group.rank()));
    }

    @Override
    boolean nextAgreedRound() {
        return false;
    }

    @Override
    protected String kind() {
        return Signature.Kind.BARRIER.method;
    }

    @Override
    protected String arguments() {
        return "";
    }
}
