package io.rankwire.internal.bootstrap.startup;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.connect.Addresses;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Where a process meets the others of its job. It serves the first world and all that succeed it. Thread-safe. */
public final class MeetingPlace implements AutoCloseable {
    final Settings settings;
    final Launch launch;
    final InitMethod method;
    final int slot;

    private final Resources resources = new Resources();
    private volatile @Nullable JobStore hosted;

    /** Worlds of different protocols use different keys, and so are numbered apart. */
    public MeetingPlace(Settings settings, String protocol) {
        this.settings = settings;
        this.launch = new Launch(settings);
        this.method = launch.initMethod();
        this.slot = launch.sharesStore() || keepsFile()
                ? WorldSlots.take(protocol + " " + method + " " + launch.rank(), resources)
                : 0;
    }

    /**
     * Returns whether the ranks keep their file open while they run. On one host they do not, so a kill leaves nothing
     * behind. On several, it is the only place where a duplicate can find the holder of its rank.
     */
    public boolean keepsFile() {
        String name = settings.networkInterface();
        return method instanceof InitMethod.File && name != null && !name.equals("lo") && !Addresses.isLoopback(name);
    }

    /** Returns the store that this process hosts, which the first call starts. */
    public JobStore host(Supplier<JobStore> start) {
        JobStore store = hosted;
        if (store == null) {
            store = resources.add(start.get());
            hosted = store;
        }
        return store;
    }

    @Override
    public void close() {
        resources.close();
    }
}
