package io.rankwire.internal.backend;

import io.rankwire.internal.config.Settings;
import io.rankwire.internal.runtime.World;
import java.util.List;

/**
 * A way to join a world, found by {@link java.util.ServiceLoader}. Every backend runs the same engine: it chooses how ranks
 * meet and which links join them, and its {@link Session} chooses the rest. Creating one must be cheap and cannot fail.
 */
public interface Backend {
    /** Returns the value of the option {@code backend} that selects it. */
    String name();

    /** Joins the world that the settings describe. {@link World#join} is the default backend's way. */
    Session join(Settings settings);

    /** Makes all the ranks of a world in this process. {@link World#local} is the default backend's way. */
    List<Session> local(int ranks, Settings settings);
}
