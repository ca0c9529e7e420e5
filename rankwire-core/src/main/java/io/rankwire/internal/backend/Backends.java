package io.rankwire.internal.backend;

import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.error.Failure;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** Starts worlds on the backend that the settings name. */
public final class Backends {
    private static final Backend DEFAULT = new DefaultBackend();

    private Backends() {}

    public static Session join(Settings settings) {
        Launch.check(settings);
        return find(settings.backend())
                .orElseThrow(() -> Bootstrap.excuse(settings, missing(settings.backend())))
                .join(settings);
    }

    public static List<Session> local(int ranks, Settings settings) {
        return find(settings.backend())
                .orElseThrow(() -> missing(settings.backend()))
                .local(ranks, settings);
    }

    /** The default costs no search of the class path. */
    private static Optional<Backend> find(String name) {
        if (name.equals(DEFAULT.name())) {
            return Optional.of(DEFAULT);
        }
        return Stream.of(Backend.class.getClassLoader(), Thread.currentThread().getContextClassLoader())
                .filter(Objects::nonNull)
                .distinct()
                .flatMap(loader -> ServiceLoader.load(Backend.class, loader).stream())
                .map(ServiceLoader.Provider::get)
                .filter(backend -> backend.name().equals(name))
                .findFirst();
    }

    private static Failure missing(String name) {
        return new Failure("the backend \"" + name + "\" is not installed; put io.rankwire:rankwire-"
                + (name.equals("nccl") ? "cuda" : name) + " on the class path or the module path");
    }
}
