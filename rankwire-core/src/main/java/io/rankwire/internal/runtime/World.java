package io.rankwire.internal.runtime;

import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.bootstrap.Joined;
import io.rankwire.internal.bootstrap.LauncherNotes;
import io.rankwire.internal.bootstrap.Membership;
import io.rankwire.internal.bootstrap.RunningRank;
import io.rankwire.internal.bootstrap.startup.Resources;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Roll;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.collective.algorithm.Repair;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.progress.ProgressThread;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A rank's running engine, with the threads and sockets that serve it. */
public final class World implements RunningRank {
    final Embedder embedder;
    final long identity;

    /** The table of ranks, which is empty unless the ranks met on the default backend. */
    final List<Member> members;

    /** Whether {@code init} returned it. */
    volatile boolean isFirst;

    private final Engine engine;
    private final ProgressThread progress;
    private final Resources resources = new Resources();

    /** The listener, and what else the rank has from its start-up. */
    private final Resources startUp;

    private final int localRank;
    private final int[] newcomers;

    /** Null if no other world can succeed it. */
    private final @Nullable Lineage lineage;

    /** The groups that have all that is left of the job: the world, and what {@code shrink} has made of such a group. */
    private final Set<Communicator> wholeGroups =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    private volatile boolean hasOtherNumber;
    private volatile Runnable beforeClosing = () -> {};
    private volatile boolean aborted;

    private World(
            Membership membership,
            @Nullable Joined joined,
            @Nullable Lineage lineage,
            Limits limits,
            Embedder embedder) {
        Roll roll = joined == null ? null : joined.roll();
        this.embedder = embedder;
        this.identity = membership.identity();
        this.members = joined == null ? List.of() : joined.members();
        this.newcomers = roll == null ? new int[0] : roll.vacancies().stream().toArray();
        this.lineage = lineage;
        this.localRank = membership.localRank();
        if (lineage != null) {
            resources.add(() -> lineage.onEnded(this));
        }
        this.startUp = resources.add(membership.resources());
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
        wholeGroups.add(engine.world());
        this.progress = new ProgressThread(
                membership.rank(), engine.progress, membership.selector(), engine.idleTickNanos(), resources::close);
        membership.onRunning().accept(this);
    }

    /** Joins the world that the settings describe, in the default backend's way. */
    public static World join(Settings settings) {
        return Lineage.join(settings);
    }

    /** Runs the rank of this process. The program's exit closes it. */
    public static World start(Membership membership, Settings settings) {
        World world = of(membership, null, null, settings);
        world.adoptCurrentThread();
        return world;
    }

    /** Runs a rank that the program does not have yet. */
    static World inLineage(Lineage lineage, Membership membership, @Nullable Joined joined) {
        return of(membership, joined, lineage, lineage.settings);
    }

    private static World of(
            Membership membership, @Nullable Joined joined, @Nullable Lineage lineage, Settings settings) {
        try {
            return new World(membership, joined, lineage, settings.limits(), embedder(settings));
        } catch (RuntimeException | Error e) {
            membership.close();
            throw e;
        }
    }

    private static Embedder embedder(Settings settings) {
        return Embedder.HOST.orElse(new ProcessEmbedder(!settings.isEmbedded()));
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
        return new World(membership, null, null, limits, new ThreadEmbedder());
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

    @Override
    public boolean holdsRank() {
        return !hasOtherNumber && !engine.isOutOfJob();
    }

    /** Returns the ranks that it has gained over the world that it succeeds. */
    public int[] newcomers() {
        return newcomers.clone();
    }

    /** Notes that {@code shrink} has made one group of another. */
    public void onShrunk(Communicator parent, Communicator survivors) {
        if (wholeGroups.contains(parent)) {
            wholeGroups.add(survivors);
            // A newcomer may take the old number when that group grows.
            hasOtherNumber |= survivors.rank() != engine.messages.rank;
            reportFrozen(parent, survivors);
        }
    }

    /** A launcher would wait for a rank that is only frozen, so the lowest survivor tells it of those. */
    private void reportFrozen(Communicator parent, Communicator survivors) {
        if (lineage == null || survivors.rank() != 0) {
            return;
        }
        List<Member> lost = members.stream()
                .filter(member -> parent.rankOf(member.rank()) >= 0 && survivors.rankOf(member.rank()) < 0)
                .toList();
        if (!lost.isEmpty()) {
            try (LauncherNotes notes = new LauncherNotes(lineage.place())) {
                notes.reportFrozen(givenUp(lost));
            }
        }
    }

    /** Returns those of some lost members that fell silent, as opposed to being seen to end. */
    List<Member> givenUp(Collection<Member> lost) {
        return engine.progress.call(() -> lost.stream()
                .filter(member -> engine.messages.peer(member.rank()).mayStillRun())
                .toList());
    }

    /** Returns a world of a group's members, with a replacement for each that is lost. */
    public World repair(Communicator group, long timeoutNanos) {
        return succeed(group, "repair()", () -> Repair.replacing(group), timeoutNanos);
    }

    /** Returns a world of a group's members and further ranks. */
    public World grow(Communicator group, int size, long timeoutNanos) {
        return succeed(group, "grow(" + size + ")", () -> Repair.growing(group, size), timeoutNanos);
    }

    private World succeed(Communicator group, String call, Supplier<Repair> begin, long timeoutNanos) {
        if (lineage == null) {
            throw new Failure(group.who() + ": " + call + " needs ranks that Rankwire.init() has started, as no process"
                    + " can join those of runLocal; shrink() works there");
        }
        if (!wholeGroups.contains(group)) {
            throw new IllegalStateException(group.who() + ": " + call + " was called on " + group.label()
                    + ", but is for the whole job; call it on the world or on what shrink() made of that, and then make"
                    + " the subgroups again");
        }
        return lineage.succeed(
                this, call, () -> new RepairDriver(lineage, this, group, begin.get(), timeoutNanos).run());
    }

    /** Leaves the rank's callers and inspectors to its next world. */
    void stopListening() {
        startUp.close();
    }

    @Nullable
    Throwable abortCause() {
        return engine.progress.call(engine.progress::abortCause);
    }

    public void close() {
        close("closed its world");
    }

    void close(String how) {
        if (lineage == null) {
            closeEngine(how);
        } else {
            lineage.close(this, how);
        }
    }

    void closeEngine(String how) {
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
        if (lineage == null) {
            stop(cause);
        } else {
            lineage.abort(cause);
        }
    }

    /** Aborts this world alone. */
    void stop(Throwable cause) {
        aborted = true;
        engine.progress.abort(cause);
        progress.join();
    }
}
