package io.rankwire.internal.runtime;

import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.bootstrap.Membership;
import io.rankwire.internal.bootstrap.RunningRank;
import io.rankwire.internal.bootstrap.startup.Resources;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.ProgressThread;
import java.util.List;
import java.util.Optional;

/** A rank's running engine, with the threads and sockets that serve it. */
public final class World implements RunningRank {

    private final Engine engine;
    private final ProgressThread progress;
    private final Resources resources;
    private final Embedder embedder;
    private final int localRank;
    private volatile Runnable beforeClosing = () -> {};
    private volatile boolean aborted;

    private World(Membership membership, Limits limits, Embedder embedder) {
        this.embedder = embedder;
        this.localRank = membership.localRank();
        this.resources = membership.resources();
        this.engine = new Engine(
                membership.rank(),
                membership.channels().toArray(new Channel[0]),
                membership.terms().toArray(new Terms[0]),
                membership.hosts().stream().mapToInt(Integer::intValue).toArray(),
                limits,
                embedder,
                System::nanoTime,
                Warnings::log);
        engine.messages.tracer.install(membership.identity(), embedder::knownCallSite);
        this.progress = new ProgressThread(
                membership.rank(), engine.progress, membership.selector(), engine.idleTickNanos(), resources::close);
        membership.onRunning().accept(this);
    }

    /** Joins the world that the settings describe, in the default backend's way. */
    public static World join(Settings settings) {
        return start(Bootstrap.join(settings), settings);
    }

    /** Runs the rank of this process. The program's exit closes it. */
    public static World start(Membership membership, Settings settings) {
        World world = new World(
                membership, settings.limits(), Embedder.HOST.orElse(new ProcessEmbedder(!settings.isEmbedded())));
        world.adoptCurrentThread();
        return world;
    }

    /** Takes the current thread for the rank's first, although it has made no call yet. */
    public void adoptCurrentThread() {
        engine.progress.enter();
        engine.progress.unlock();
        embedder.adopt(this);
    }

    /** Runs an action, perhaps more than once, when the world has ended and its callbacks have too. */
    public void afterEnd(Runnable action) {
        resources.add(() -> engine.callbacks.whenIdle(action));
    }

    /** Makes all the ranks of a world in this process. */
    public static List<World> local(int ranks, Settings settings) {
        Limits limits = settings.limits();
        return Bootstrap.local(ranks, limits).stream()
                .map(membership -> onThread(membership, limits))
                .toList();
    }

    /** Runs a rank that is one thread of this process. */
    public static World onThread(Membership membership, Limits limits) {
        return new World(membership, limits, new ThreadEmbedder());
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
        Failure lost = engine.callbacks
                .around(() -> {
                    beforeClosing.run();
                    Failure undelivered = engine.beginClosing(how).await();
                    progress.join();
                    return Optional.ofNullable(undelivered);
                })
                .orElse(null);
        // A program that aborts knows that nothing more is delivered.
        if (lost != null && !aborted) {
            throw lost;
        }
    }

    public void abort(Throwable cause) {
        aborted = true;
        engine.progress.abort(cause);
        progress.join();
    }
}
