package io.rankwire.gloo.internal;

import io.rankwire.gloo.internal.rendezvous.Connector;
import io.rankwire.gloo.internal.schedule.GlooSchedules;
import io.rankwire.internal.backend.Session;
import io.rankwire.internal.backend.Strings;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.runtime.World;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A rank on the backend {@code gloo}. It refuses the same calls whoever its peers are, so a test among Java ranks tells. */
final class GlooSession extends Session {
    private final @Nullable Connector connector;

    /** The connector is null for a world within one process. */
    GlooSession(World world, @Nullable Connector connector) {
        super(world);
        this.connector = connector;
    }

    @Override
    public Schedules schedules(Communicator group) {
        return new GlooSchedules(group, pyTorchMembers(group), connector == null ? null : connector.takeAudit(group));
    }

    @Override
    public Strings strings(Communicator group) {
        BitSet pyTorchMembers = pyTorchMembers(group);
        return pyTorchMembers.isEmpty() ? super.strings(group) : new PickledStrings(group, pyTorchMembers);
    }

    private BitSet pyTorchMembers(Communicator group) {
        return connector == null ? new BitSet() : connector.pyTorchMembers(group);
    }

    @Override
    public Optional<Communicator> newGroup(Communicator parent, int[] ranks) {
        return connector == null ? super.newGroup(parent, ranks) : connector.newGroup(parent, ranks);
    }

    @Override
    public Communicator duplicate(Communicator parent, String name) {
        return connector == null ? super.duplicate(parent, name) : connector.duplicate(parent, name);
    }

    @Override
    public Session succeed(Supplier<World> next) {
        throw new Failure(world().engine().progress.who() + ": repair and grow cannot be used, because the backend gloo"
                + " speaks PyTorch's protocol, which admits no newcomers; use the default backend, in Python too");
    }

    @Override
    public Optional<String> whyReceivesMustBeExact() {
        return Optional.of("the backend gloo speaks PyTorch's protocol, which has no wildcard tag, dtypes or shapes");
    }
}
