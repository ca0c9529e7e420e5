package io.rankwire.internal.bootstrap;

import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.engine.Census;
import io.rankwire.internal.engine.Closing;
import io.rankwire.internal.engine.Engine;
import io.rankwire.internal.engine.Limits;
import io.rankwire.internal.engine.ProgressThread;
import io.rankwire.internal.engine.Terms;
import io.rankwire.internal.engine.Tracer;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.LocalLinks;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** A rank's running engine, with the threads and sockets that serve it. */
public final class World {

    private final Engine engine;
    private final ProgressThread progress;
    private final Resources resources;
    private final int localRank;
    private volatile Runnable beforeClosing = () -> {};
    private volatile boolean aborted;
    private volatile boolean ownsExitCode;

    /** The identity is the same on all ranks of this world, and differs between worlds. */
    World(
            long identity,
            int rank,
            int localRank,
            Endpoint[] links,
            Terms[] terms,
            Limits limits,
            Census census,
            EventSelector watcher,
            Resources resources) {
        this.localRank = localRank;
        this.resources = resources;
        this.engine = new Engine(rank, links, terms, limits, census, System::nanoTime, Warnings::log);
        Tracer.install(engine, identity);
        this.progress = new ProgressThread(engine, watcher, resources::close);
    }

    /** Joins the world that the settings describe. The JVM's exit closes it. */
    public static World join(Settings settings) {
        World world = settings.worldSize() == 1
                ? local(1, settings.limits(), true).getFirst()
                : new Startup(settings, null).run();
        return world.ownJvm(settings);
    }

    World ownJvm(Settings settings) {
        ownsExitCode = !settings.isEmbedded();
        engine.adoptCurrentThread();
        ExitHook.add(this);
        resources.add(() -> engine.callbacks().whenIdle(() -> ExitHook.remove(this)));
        return this;
    }

    /** Has a close, but not an abort, run an action first. */
    public void beforeClosing(Runnable action) {
        beforeClosing = action;
    }

    /** Looks briefly for the other ranks, only to tell them that this one cannot join, and returns the reason. */
    public static Failure excuse(Settings settings, Failure reason) {
        try {
            if (settings.worldSize() > 1) {
                new Startup(settings, reason).run();
            }
            return reason;
        } catch (Failure e) {
            return e;
        }
    }

    /** Makes all the ranks of a world in this process. */
    public static List<World> local(int ranks, Settings settings) {
        if (ranks < 1 || ranks > Setting.MAX_WORLD_SIZE) {
            throw Setting.malformed(
                    "the number of ranks", Integer.toString(ranks), "from 1 to " + Setting.MAX_WORLD_SIZE);
        }
        return local(ranks, settings.limits(), false);
    }

    private static List<World> local(int ranks, Limits limits, boolean ownsJvm) {
        EventSelector[] watchers = new EventSelector[ranks];
        Arrays.setAll(watchers, _ -> new EventSelector());
        Endpoint[][] links = LocalLinks.mesh(watchers);
        Terms[] terms = new Terms[ranks];
        Arrays.fill(terms, Terms.of(limits, ranks));
        long identity = ThreadLocalRandom.current().nextLong();
        List<World> worlds = new ArrayList<>();
        for (int rank = 0; rank < ranks; rank++) {
            worlds.add(new World(
                    identity,
                    rank,
                    rank,
                    links[rank],
                    terms,
                    limits,
                    new Census(ownsJvm),
                    watchers[rank],
                    new Resources()));
        }
        return worlds;
    }

    public Engine engine() {
        return engine;
    }

    public int localRank() {
        return localRank;
    }

    public void close() {
        close("closed its world");
    }

    void close(String how) {
        Failure lost = engine.callbacks()
                .around(() -> {
                    beforeClosing.run();
                    Failure undelivered = Closing.run(engine, how);
                    progress.join();
                    return Optional.ofNullable(undelivered);
                })
                .orElse(null);
        // A program that aborts knows that nothing more is delivered.
        if (lost != null && !aborted) {
            throw lost;
        }
    }

    /** Returns whether the process is the program's own, and not that of a framework in which the rank is embedded. */
    boolean ownsExitCode() {
        return ownsExitCode;
    }

    public void abort(Throwable cause) {
        aborted = true;
        engine.abort(cause);
        progress.join();
    }
}
