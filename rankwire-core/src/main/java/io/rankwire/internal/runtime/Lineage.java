package io.rankwire.internal.runtime;

import io.rankwire.internal.bootstrap.Bootstrap;
import io.rankwire.internal.bootstrap.Joined;
import io.rankwire.internal.bootstrap.Joining;
import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.bootstrap.startup.MeetingPlace;
import io.rankwire.internal.collective.algorithm.Confirmation;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.error.Failure;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The worlds that a process is in one after the other, as its job is repaired and grows.
 *
 * <p>Each has an engine and links of its own, so nothing that was meant for a lost rank can reach its replacement. The
 * previous world stays open for the messages that are still in it, until the next repair begins. Thread-safe.
 */
final class Lineage {
    final Settings settings;

    private final AtomicBoolean repairing = new AtomicBoolean();

    // Guarded by this object's monitor.
    private @Nullable MeetingPlace place;
    private @Nullable World previous;
    private @Nullable World current;
    private boolean left;

    private Lineage(Settings settings) {
        this.settings = settings;
    }

    /** Joins a job: at its start, or as a newcomer. */
    static World join(Settings settings) {
        Lineage lineage = new Lineage(settings);
        try {
            World world = new Launch(settings).worldSize() == 1
                    ? World.inLineage(
                            lineage, Bootstrap.local(1, settings.limits()).getFirst(), null)
                    : lineage.meetOthers();
            world.isFirst = true;
            lineage.advanceTo(world);
            return world;
        } catch (RuntimeException | Error e) {
            lineage.closePlace();
            throw e;
        }
    }

    private World meetOthers() {
        Joining joining = Joining.asNewProcess(place(), Long.MAX_VALUE);
        while (true) {
            Joined joined = joining.join();
            World world = World.inLineage(this, joined.membership(), joined);
            boolean confirmed = false;
            try {
                confirmed =
                        joined.roll() == null || new Confirmation(world.engine().world()).await();
            } finally {
                if (!confirmed) {
                    world.stop(new Failure("it has not been admitted"));
                }
            }
            if (confirmed) {
                return world;
            }
        }
    }

    /** A world of one needs none until it grows. */
    synchronized MeetingPlace place() {
        place = place != null ? place : new MeetingPlace(settings, Joining.PROTOCOL);
        return place;
    }

    private synchronized void closePlace() {
        if (place != null) {
            place.close();
        }
    }

    /** Runs a repair of a world, and returns its successor. */
    World succeed(World world, String call, Supplier<World> repair) {
        String subject = world.engine().progress.who() + ": " + call;
        if (!repairing.compareAndSet(false, true)) {
            throw new Failure(
                    subject + " cannot start, because another thread is in repair() or grow() already; call it"
                            + " from one thread, and share the group that it returns");
        }
        try {
            if (!isCurrent(world)) {
                throw new IllegalStateException(subject
                        + " was called on an old group; call it on the one that the last repair() or grow() returned");
            }
            world.engine().world().checkOpen();
            World next = repair.get();
            advanceTo(next);
            return next;
        } finally {
            repairing.set(false);
            Throwable cause = world.abortCause();
            if (cause != null && isCurrent(world)) {
                abort(cause);
            }
        }
    }

    private synchronized boolean isCurrent(World world) {
        return world.equals(current);
    }

    private void advanceTo(World next) {
        World last;
        synchronized (this) {
            last = current;
            if (left) {
                last = next;
            } else {
                previous = last;
                current = next;
            }
        }
        if (next.equals(last)) {
            Failure failure = new Failure(next.engine().progress.who() + " was closed during its repair");
            next.stop(failure);
            throw failure;
        }
        next.adoptCurrentThread();
        if (last != null) {
            last.stopListening();
        }
    }

    /** Call it once all survivors are known to have left the previous world behind. */
    void endPrevious() {
        World ended;
        synchronized (this) {
            ended = previous;
            previous = null;
        }
        if (ended != null) {
            ended.stop(
                    new Failure("a second repair() or grow() has ended it; use the group that the last one returned"));
        }
    }

    /** Closes all the worlds, unless the given one has been succeeded and is not the one that {@code init} returned. */
    void close(World world, String how) {
        List<World> closing = world.isFirst || isCurrent(world) ? leave() : List.of(world);
        // The peers hear of all before this rank waits for any.
        closing.stream().skip(1).forEach(older -> older.engine().beginClosing(how));
        try {
            closing.getFirst().closeEngine(how);
        } finally {
            closing.stream().skip(1).forEach(older -> older.closeEngine(how));
        }
    }

    void abort(Throwable cause) {
        leave().forEach(world -> world.stop(cause));
    }

    /** Returns the worlds that may be open, the current one first. */
    private synchronized List<World> leave() {
        left = true;
        return Stream.of(current, previous).filter(Objects::nonNull).toList();
    }

    void onEnded(World world) {
        if (isCurrent(world)) {
            closePlace();
        }
    }
}
