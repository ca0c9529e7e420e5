package io.rankwire.internal.composite;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.CheckedCollective;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.DeviceBlocks;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.p2p.CallText;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Result;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A call that is a few collectives of the group's {@link Schedules}, its <i>stages</i>, with local work between them. That work runs
 * with no lock held: on the caller's thread if the call is blocking, and otherwise as a callback. The stages move private copies, so
 * the program's tensors change only at the end. They share one number, and the ranks compare the call that the program made.
 */
public abstract class Composite extends Operation {
    /**
     * What the composites of one group share.
     *
     * @param callbacks runs the local work of a call that does not block
     */
    public record Environment(Communicator group, Schedules schedules, Executor callbacks, long timeoutNanos) {}

    /** A collective, and the local work that follows it. That gives the next stage, or null after the last. */
    record Stage(Collective collective, Supplier<@Nullable Stage> then) {}

    final Schedules schedules;
    final Call call;
    final int rank;
    final int size;

    private final Environment environment;

    // Used by one thread at a time, which the end of each stage hands over.
    private final List<Region> scratch = new ArrayList<>();
    private final List<Claim> claims = new ArrayList<>();
    private @Nullable Collective first;
    private @Nullable Failure agreedFailure;
    private int stagesBegun;
    private boolean wrote;

    private volatile @Nullable Collective current;
    private volatile long number;

    Composite(Environment environment, Call call, boolean blocking) {
        super(environment.group, blocking);
        this.environment = environment;
        this.schedules = environment.schedules;
        this.call = call;
        this.rank = group.rank();
        this.size = group.size();
    }

    /** Returns the last stage, and what follows it. */
    static Stage last(Collective collective, Runnable then) {
        return new Stage(collective, () -> {
            then.run();
            return null;
        });
    }

    /** Allocates memory that lasts until the end. Its bytes are not initialised. */
    final Region scratch(Datatype dtype, long... shape) {
        Region region = Region.allocate(dtype, shape);
        scratch.add(region);
        return region;
    }

    /** Returns a flat region over an array. */
    static Region flat(MemorySegment array, Datatype dtype) {
        long bytes = array.byteSize();
        return new Region(Storage.wrap(array), 0, bytes, dtype, new long[] {bytes / dtype.byteSize()});
    }

    /** Claims a tensor until the end, for {@link #copy} and {@link #store}. */
    final void claimOutput(Region tensor) {
        Claim claimed = tensor.storage().claim(new Claim(true, isBlocking()), this, tensor, true);
        claims.add(claimed);
        if (claim == null) {
            claim = claimed;
        } else {
            claim.setCompanion(claimed);
        }
        awaitDevice(tensor);
    }

    /** Copies all of a tensor that the call only reads, and needs no more after that. */
    final void load(Region tensor, Region target, long to) {
        Claim claimed = tensor.storage().claim(new Claim(false, isBlocking()), this, tensor, true);
        try {
            awaitDevice(tensor);
            copy(tensor, 0, target, to, tensor.bytes());
        } finally {
            claimed.release();
        }
    }

    private static void awaitDevice(Region tensor) {
        if (tensor.storage().block().isOnDevice()) {
            DeviceBlocks.awaitReady(tensor.storage().block());
        }
    }

    static void copy(Region source, long from, Region target, long to, long bytes) {
        source.view().copyTo(from, target.view(), to, bytes);
    }

    /** Copies results to a tensor that has been claimed. */
    final void store(Region source, long from, Region tensor, long to, long bytes) {
        wrote = true;
        copy(source, from, tensor, to, bytes);
    }

    /** Fails it, in place of a next stage, for a reason that every rank finds by itself. The group works on. */
    final void failAlike(String reason, @Nullable Throwable cause) {
        agreedFailure = new Failure(subject() + " failed, because " + reason, cause);
    }

    /**
     * Begins it, and sees a blocking one to its end. Call it with no lock held. Only the stages refer to the program's tensors, so
     * a request that the program keeps does not keep those.
     *
     * @param begin claims and copies the tensors, and returns the first stage
     */
    final void run(Supplier<Stage> begin) {
        setTimeout(environment.timeoutNanos);
        long startNanos = System.nanoTime();
        Stage stage;
        try {
            stage = post(begin.get());
        } catch (RuntimeException | Error e) {
            markReported();
            claims.forEach(Claim::release);
            claims.clear();
            conclude(null);
            throw e;
        }
        if (engine.tracer.isOn()) {
            progress.run(() -> trace(startNanos));
        }
        if (isBlocking()) {
            finishFrom(stage);
        } else {
            goOnAfter(stage);
        }
    }

    private void finishFrom(Stage begun) {
        try {
            for (Stage stage = begun; stage != null; stage = next(stage)) {
                stage.collective.finish();
            }
        } catch (Failure failure) {
            conclude(failure);
        }
        await();
    }

    private void goOnAfter(Stage stage) {
        Runnable resume = () -> {
            stage.collective.markReported();
            Failure failure = stage.collective.error();
            Stage next = failure == null ? next(stage) : null;
            if (failure != null) {
                conclude(failure);
            } else if (next != null) {
                goOnAfter(next);
            }
        };
        progress.run(() -> stage.collective.watch(() -> environment.callbacks.execute(resume)));
    }

    /** Posts the stage after one that has succeeded, or ends the call and returns null. */
    private @Nullable Stage next(Stage last) {
        try {
            Stage next = last.then.get();
            if (next != null) {
                return post(next);
            }
        } catch (RuntimeException | Error e) {
            Failure failure = progress.call(() -> explain(e));
            // Only this rank knows, and the others wait in the next stage.
            progress.run(() -> last.collective.withdraw(failure));
            conclude(failure);
            return null;
        }
        conclude(agreedFailure);
        return null;
    }

    private Failure explain(Throwable thrown) {
        if (group.isClosed()) {
            return new Failure.Cancelled(subject() + " was cancelled, because its group was closed");
        }
        return switch (thrown) {
            case DeviceFault _, IllegalStateException _, InternalError _ -> badMemory(thrown);
            default -> new Failure(subject() + " failed: " + thrown, thrown);
        };
    }

    private Stage post(Stage stage) {
        Collective collective = CheckedCollective.of(stage.collective).declare(call);
        collective.setTimeout(environment.timeoutNanos);
        if (first != null) {
            collective.follow(first, stagesBegun);
        } else if (environment.schedules.hasForeignMembers()) {
            // They join only calls of two stages, and count both.
            collective.reserve(1);
        }
        stagesBegun++;
        collective.becomeStage();
        current = collective.begin();
        first = first != null ? first : collective;
        number = first.number();
        return stage;
    }

    private void conclude(@Nullable Failure failure) {
        scratch.forEach(region -> region.storage().close());
        scratch.clear();
        progress.run(() -> {
            for (Claim held : claims) {
                if (failure == null) {
                    held.succeed();
                } else {
                    held.fail(failure, wrote);
                }
            }
            claims.clear();
            if (failure == null && first != null) {
                engine.history.addCollective(group, call, isBlocking(), number);
            }
            end(failure);
        });
    }

    @Override
    protected final void start() {
        throw new IllegalStateException("only the stages of " + describe() + " are posted");
    }

    @Override
    public final void withdraw(Failure cause) {
        Objects.requireNonNull(current).withdraw(cause);
    }

    /** An input is claimed only while it is being copied. */
    @Override
    public final void detach() {
        Thread.onSpinWait();
    }

    @Override
    public final boolean addBlockers(BitSet worldRanks) {
        Collective stage = current;
        return stage != null && !stage.hasEnded() && stage.addBlockers(worldRanks);
    }

    @Override
    public final Result result() {
        return new Result(rank, 0, Objects.requireNonNullElse(call.dtype(), Datatype.UINT8), call.shape());
    }

    /** Returns a name that is the same on every rank. */
    public final String name() {
        return CallText.name(group, call, number);
    }

    @Override
    public final String describe() {
        return CallText.collective(group, call, isBlocking(), number);
    }
}
