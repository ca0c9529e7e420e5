package io.rankwire.internal.engine;

import io.rankwire.DType;
import io.rankwire.RankwireException;
import io.rankwire.Status;
import io.rankwire.internal.memory.Block;
import io.rankwire.internal.memory.Region;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An algorithm that all the ranks of a group run, as rounds of sends and receives. The engine calls {@link #nextRound}
 * whenever those of the last round have ended, so a collective advances like any transfer, with no thread of its own.
 */
public abstract class Collective extends Operation {
    /** Its number among the group's collectives, from 1. */
    long number;

    private final @Nullable Region tensor;
    private final List<Transfer> round = new ArrayList<>();
    private int unfinished;
    private boolean scheduled;
    private boolean wrote;
    private @Nullable RankwireException failure;

    /** Creates a collective that reads and writes a tensor, or has none. */
    protected Collective(Communicator group, @Nullable Region tensor, boolean blocking) {
        super(group, blocking);
        this.tensor = tensor;
    }

    /**
     * Does local work and posts the next sends and receives.
     *
     * @return false when the collective is complete
     * @throws RankwireException to fail it; that must happen alike on every rank, and the group works on
     */
    protected abstract boolean nextRound();

    /** Returns the name of the blocking call, such as {@code allReduce}. */
    protected abstract String kind();

    /** Returns the call's arguments as a report shows them. */
    protected abstract String arguments();

    /** Frees scratch memory. It is called once, at the end. */
    protected void releaseScratch() {}

    protected final int rank() {
        return group.rank();
    }

    protected final int size() {
        return group.size();
    }

    protected final void send(int dst, Block block, long offset, long bytes) {
        add(new Send(group, false, context(), group.worldRank(dst), tag(), Span.ofBytes(block, offset, bytes)));
    }

    protected final void receive(int src, Block block, long offset, long bytes) {
        Span span = Span.ofBytes(block, offset, bytes);
        add(new Receive(group, false, Receive.Mode.INTO, context(), group.worldRank(src), tag(), span));
    }

    /** Declares that the tensor no longer holds its old values, so a failure leaves it unreadable. */
    protected final void startWriting() {
        wrote = true;
    }

    private long context() {
        return Context.collectivesOf(group.context.id);
    }

    private int tag() {
        return (int) number & Integer.MAX_VALUE;
    }

    private void add(Transfer step) {
        step.parent = this;
        round.add(step);
        unfinished++;
        step.start();
    }

    /** Claims the tensor and posts the collective. */
    public final Collective begin() {
        if (tensor != null) {
            claim = tensor.storage().claim(this, tensor.offset(), tensor.end(), true, true, blocking);
        }
        post();
        return this;
    }

    @Override
    final void start() {
        failure = group.collectives.admit(this);
        step();
    }

    final void onStepEnded(Operation step) {
        unfinished--;
        if (!scheduled && (unfinished == 0 || step.error != null)) {
            schedule();
        }
    }

    private void schedule() {
        scheduled = true;
        engine.schedule(this::step);
    }

    private Task.Step step() {
        // Steps that end within this call must not schedule it again.
        scheduled = true;
        noticeFailedStep();
        if (failure == null && unfinished == 0) {
            round.clear();
            if (!runRound()) {
                conclude();
                return Task.Step.DONE;
            }
            noticeFailedStep();
        }
        if (unfinished > 0) {
            scheduled = false;
        } else if (failure != null) {
            conclude();
        } else {
            schedule();
        }
        return Task.Step.DONE;
    }

    private boolean runRound() {
        try {
            return nextRound();
        } catch (RankwireException agreed) {
            failure = agreed;
            return false;
        } catch (IllegalStateException | InternalError e) {
            group.collectives.breakFrom(this, memoryVanished(e));
        } catch (OutOfMemoryError e) {
            group.collectives.breakFrom(this, new RankwireException(subject() + " ran out of memory", e));
        }
        return true;
    }

    private void noticeFailedStep() {
        for (int i = 0; i < round.size() && failure == null; i++) {
            RankwireException cause = round.get(i).error;
            if (cause != null) {
                group.collectives.breakFrom(this, cause);
            }
        }
    }

    /** Fails the collective, once the transfers that are under way have let go of its memory. */
    final void abandon(Failure cause) {
        if (failure != null) {
            return;
        }
        failure = cause.of(this);
        for (Transfer step : round) {
            if (!step.hasEnded()) {
                step.withdraw(failure);
            }
        }
    }

    private void conclude() {
        group.collectives.pending.remove(this);
        round.clear();
        releaseScratch();
        if (failure == null) {
            engine.history.addCollective(kind(), dtype(), tensor == null ? 0 : tensor.bytes());
        }
        if (claim != null && failure == null) {
            claim.succeed();
        } else if (claim != null && failure != null) {
            claim.fail(failure, wrote);
        }
        end(failure);
    }

    @Override
    final void withdraw(RankwireException cause) {
        group.collectives.breakFrom(this, cause);
    }

    @Override
    final boolean addBlockers(BitSet worldRanks) {
        boolean blocked = unfinished > 0 && !scheduled;
        for (Transfer step : round) {
            blocked &= step.hasEnded() || step.addBlockers(worldRanks);
        }
        return blocked;
    }

    private DType dtype() {
        return tensor == null ? DType.UINT8 : tensor.dtype();
    }

    @Override
    final Status status() {
        return new Result(group.rank(), 0, dtype(), tensor == null ? new long[] {0} : tensor.shape());
    }

    /** Returns a name that is the same on every rank, such as {@code collective #3 of the world}. */
    final String name() {
        return kind() + " (collective #" + number + " of " + group.label() + ")";
    }

    @Override
    public final String describe() {
        return kind() + (blocking ? "(" : "Async(") + arguments() + ")" + group.suffix();
    }
}
