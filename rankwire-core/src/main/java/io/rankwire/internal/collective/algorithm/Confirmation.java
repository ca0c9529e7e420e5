package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;

/**
 * The first collective of a world that a {@link Repair} has connected. A survivor takes part only once it has committed, and
 * a newcomer uses the world only if every rank has taken part to the end.
 *
 * <p>Otherwise a newcomer could see all the others leave, and go on as a second job: if they had voted against this world,
 * or had given the newcomer up before it had an engine that notices its own pauses.
 */
public final class Confirmation {
    private final Shrink agreement;

    /** Begins this rank's part. */
    public Confirmation(Communicator world) {
        agreement = new Shrink(world, "init", 0);
        agreement.begin();
    }

    public Operation agreement() {
        return agreement;
    }

    /** Waits for the end, and returns whether a newcomer may use the world. */
    public boolean await() {
        agreement.await();
        return agreement.isSupportedByAll();
    }
}
