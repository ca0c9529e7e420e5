package io.rankwire.gloo;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.gloo.internal.GlooBackend;
import io.rankwire.internal.backend.Backend;
import java.util.ServiceLoader;

/** Has Java ranks take each other for PyTorch's. The tests come first on the class path, so it is found before the real one. */
public final class PosingBackend extends GlooBackend {
    private static volatile boolean enabled;

    public PosingBackend() {
        super("python/");
    }

    /** From now on, this is the backend {@code gloo} in this JVM. */
    static void enable() {
        enabled = true;
        assertThat(ServiceLoader.load(Backend.class))
                .filteredOn(backend -> backend.name().equals("gloo"))
                .first()
                .isInstanceOf(PosingBackend.class);
    }

    @Override
    public String name() {
        return enabled ? super.name() : "not enabled";
    }
}
