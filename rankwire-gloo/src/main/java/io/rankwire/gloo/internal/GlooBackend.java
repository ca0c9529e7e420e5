package io.rankwire.gloo.internal;

import io.rankwire.gloo.internal.rendezvous.Connector;
import io.rankwire.gloo.internal.rendezvous.GlooBootstrap;
import io.rankwire.internal.backend.Backend;
import io.rankwire.internal.backend.Session;
import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.runtime.World;
import java.util.List;

/** The backend that joins PyTorch jobs. */
public class GlooBackend implements Backend {
    private final String hostNamePrefix;

    /** For the service loader. */
    public GlooBackend() {
        this(GlooBootstrap.JAVA_RANK);
    }

    /** Java ranks know each other by the host names that they publish, and speak Gloo's protocol to all others. */
    protected GlooBackend(String hostNamePrefix) {
        this.hostNamePrefix = hostNamePrefix;
    }

    @Override
    public String name() {
        return "gloo";
    }

    @Override
    public Session join(Settings settings) {
        if (settings.transport().equals("shm")) {
            throw new IllegalArgumentException(
                    "the transport is \"shm\", but the backend gloo has only TCP; leave the transport unset");
        }
        if (new Launch(settings).worldSize() == 1) {
            return new GlooSession(World.join(settings), null);
        }
        Connector connector = GlooBootstrap.join(settings, hostNamePrefix);
        return new GlooSession(connector.world(), connector);
    }

    @Override
    public List<Session> local(int ranks, Settings settings) {
        return World.local(ranks, settings).stream()
                .<Session>map(world -> new GlooSession(world, null))
                .toList();
    }
}
