package io.rankwire.internal.backend;

import io.rankwire.internal.config.Settings;
import io.rankwire.internal.runtime.World;
import java.util.List;

/** Rankwire's own protocol, over shared memory and TCP. */
final class DefaultBackend implements Backend {
    @Override
    public String name() {
        return "rankwire";
    }

    @Override
    public Session join(Settings settings) {
        return new Session(World.join(settings));
    }

    @Override
    public List<Session> local(int ranks, Settings settings) {
        return World.local(ranks, settings).stream().map(Session::new).toList();
    }
}
