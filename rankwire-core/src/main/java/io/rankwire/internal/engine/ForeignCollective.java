package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;

/**
 * A collective whose group may have members behind a {@link ForeignLink}. Those cannot be told that it has failed, and
 * stay in it, so the group's later collectives have to fail too. The caller of each method holds the engine's lock.
 */
public abstract class ForeignCollective extends Collective {
    protected ForeignCollective(Communicator group, Operands operands, boolean blocking) {
        super(group, operands, blocking);
    }

    /** Fails it and the later ones on every engine, for a reason that only this rank knows. */
    protected final void breakOff(Failure cause) {
        rounds.fail(cause);
    }

    /** Fails the later ones. Every engine calls this, as it fails this one with an error of its own. */
    protected final void failLaterOnes(String reason) {
        group.collectives.revoke(new Context.Revocation(number + 1, -1, name() + " " + reason));
    }
}
