package io.rankwire.internal.runtime;

import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.bootstrap.Membership;
import io.rankwire.internal.bootstrap.Resources;
import io.rankwire.internal.bootstrap.RunningRank;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.engine.Census;
import io.rankwire.internal.engine.Closing;
import io.rankwire.internal.engine.Engine;
import io.rankwire.internal.engine.ProgressThread;
import io.rankwire.internal.engine.Tracer;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.transport.Endpoint;
import java.util.List;
import java.util.Optional;

/** A rank's running engine, with the threads and sockets that serve it. */
public final class World implements RunningRank {

    private final Engine engine;
    private final ProgressThread progress;
    private final Resources resources;
    private final int localRank;
    private volatile Runnable beforeClosing = () -> {};
    private volatile boolean aborted;
    private volatile boolean ownsExitCode;

    private World(Membership membership, Limits limits, boolean ownsJvm) {
        this.localRank = membership.localRank();
        this.resources = membership.resources();
        this.engine = new Engine(
                membership.rank(),
                membership.endpoints().toArray(new Endpoint[0]),
                membership.terms().toArray(new Terms[0]),
                limits,
                new Census(ownsJvm),
                System::nanoTime,
                Warnings::log);
        engine.placeOnHosts(
                membership.hosts().stream().mapToInt(Integer::intValue).toArray());
        Tracer.install(engine, membership.identity());
        this.progress = new ProgressThread(engine, membership.selector(), resources::close);
        membership.onRunning().accept(this);
    }

    /** Joins the world that the settings describe, in the default backend's way. */
    public static World join(Settings settings) {
        return start(Bootstrap.join(settings), settings);
    }

    /** Runs the rank of this process. The JVM's exit closes it. */
    public static World start(Membership membership, Settings settings) {
        World world = new World(membership, settings.limits(), true);
        world.ownsExitCode = !settings.isEmbedded();
        world.engine.adoptCurrentThread();
        ExitHook.add(world);
        world.resources.add(() -> world.engine.callbacks().whenIdle(() -> ExitHook.remove(world)));
        return world;
    }

    /** Makes all the ranks of a world in this process. */
    public static List<World> local(int ranks, Settings settings) {
        Limits limits = settings.limits();
        return Bootstrap.local(ranks, limits).stream()
                .map(membership -> new World(membership, limits, false))
                .toList();
    }

    /** Has a close, but not an abort, run an action first. */
    public void beforeClosing(Runnable action) {
        beforeClosing = action;
    }

    public Engine engine() {
        return engine;
    }

    public int localRank() {
        return localRank;
    }

    @Override
    public Snapshot snapshot() {
        return engine.inspect();
    }

    @Override
    public boolean hasLeft(int peer) {
        return engine.hasLeft(peer);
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
