package io.rankwire.internal.backend;

import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.collective.algorithm.Algorithms;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.runtime.World;
import java.util.Optional;
import java.util.function.Supplier;

/** One rank's use of a backend. This is the default backend's, and others override what they do differently. */
public class Session {
    private final World world;

    public Session(World world) {
        this.world = world;
    }

    public final World world() {
        return world;
    }

    /** Returns a group's collectives. It is called once for each group. */
    public Schedules schedules(Communicator group) {
        return new Algorithms(group);
    }

    /** Returns how a group's strings travel. It is called once for each group. */
    public Strings strings(Communicator group) {
        return new Strings(group);
    }

    /** Makes a subgroup without waiting, if this rank is in it. The ranks have been checked. */
    public Optional<Communicator> newGroup(Communicator parent, int[] ranks) {
        return parent.subgroup(ranks);
    }

    /** Makes a group of the same ranks without waiting. */
    public Communicator duplicate(Communicator parent, String name) {
        return parent.duplicate(name);
    }

    /** Returns the session in the world that a repair or growth of this one gives. */
    public Session succeed(Supplier<World> next) {
        return new Session(next.get());
    }

    /** Returns why a receive must be told its tag, dtype and size, if it must. */
    public Optional<String> whyReceivesMustBeExact() {
        return Optional.empty();
    }
}
