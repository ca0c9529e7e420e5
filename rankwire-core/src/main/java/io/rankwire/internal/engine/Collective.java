package io.rankwire.internal.engine;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * An algorithm that all the ranks of a group run, as {@link Rounds} of sends and receives. The engine calls
 * {@link #nextRound} whenever the last round has ended, so a collective advances like any transfer, with no thread of its
 * own. This class guards its tensors and sees it to its end.
 */
public abstract class Collective extends Operation implements Task {
    /** Rounds whose messages are already here run in one go, up to this many. */
    private static final int ROUNDS_PER_STEP = 2;

    private static final int SHRINK_TAGS = 1 << 30;

    /** Its number among the group's collectives, from 1. */
    long number;

    ThreadRole role = ThreadRole.NONE;

    // Its place in PendingCollectives.
    @Nullable
    Collective older;

    @Nullable
    Collective newer;

    @SuppressWarnings("this-escape")
    protected final Rounds rounds = new Rounds(this);

    /** Dropped at the end, so that a request which the program keeps does not keep its tensors. */
    private Operands operands;

    private final Datatype dtype;
    private final long[] shape;
    private final Buffer input;
    private final Buffer output;
    private @Nullable Claim inputClaim;
    private boolean scheduled;
    private boolean lastRoundPosted;
    private boolean wrote;
    private @Nullable Failure failure;

    /** Set from its proposal on, while the GPUs may run it. */
    private @Nullable Move move;

    protected Collective(Communicator group, Operands operands, boolean blocking) {
        super(group, blocking);
        this.operands = operands;
        Region shown = operands.shown();
        this.dtype = shown == null ? Datatype.UINT8 : shown.dtype();
        this.shape = shown == null ? Span.NONE.shape() : shown.shape();
        this.input = operands.input() == null ? Rounds.NOTHING : Buffer.of(operands.input(), false);
        this.output = operands.output() == null ? Rounds.NOTHING : Buffer.of(operands.output(), true);
    }

    /**
     * Does local work and posts the next round.
     *
     * @return false if no round follows the one just posted
     * @throws Failure to fail it; that must happen alike on every rank, and the group works on
     */
    protected abstract boolean nextRound();

    /** Returns the name of the blocking call, such as {@code allReduce}. */
    protected abstract String kind();

    /** Returns the call's arguments as a report shows them. */
    protected abstract String arguments();

    /** Returns whether it goes on when ranks are lost, and runs even in a group whose collectives have failed. */
    protected boolean survivesLosses() {
        return false;
    }

    /** Returns whether a member can have finished it, and left, before this rank starts it. */
    protected boolean mayOutliveMembers() {
        return false;
    }

    /** Returns how to go on once the group's collectives have failed. */
    protected String remedy() {
        return "The group's collectives work again after shrink()";
    }

    /** Returns the tag of its messages, which tells it from the group's other collectives. */
    protected int tag() {
        return tagOf(number) | (survivesLosses() ? SHRINK_TAGS : 0);
    }

    static int tagOf(long number) {
        return (int) number & (SHRINK_TAGS - 1);
    }

    /** Returns its number among the group's collectives, from 1, once it has begun. */
    protected final long number() {
        return number;
    }

    protected final int rank() {
        return group.rank();
    }

    protected final int size() {
        return group.size();
    }

    protected final Buffer input() {
        return input;
    }

    /** Returns the output, which from now on holds neither its old values nor the result until the collective ends. */
    protected final Buffer output() {
        wrote = true;
        return output;
    }

    /** Opens an output in shared memory to the other members of a mapped group. */
    protected final Window openOutput(long bytes) {
        return rounds.open(output, bytes);
    }

    /** Returns whether a member is known to have left. */
    protected final boolean isLost(int member) {
        return group.hasLeft(engine.peers[group.worldRank(member)]);
    }

    /** Returns whether a member is known to take no further part in this group, or in one that shrinks from it. */
    protected final boolean hasRetired(int member) {
        Peer peer = engine.peers[group.worldRank(member)];
        return group.hasLeft(peer) && (!peer.mayGoOn || group.context.leavers.get(peer.rank));
    }

    /** Returns whether a member has given this rank up, and counts on it to stop. */
    protected final boolean wasEvictedBy(int member) {
        return engine.peers[group.worldRank(member)].evictedUs;
    }

    protected final void noteEvictionBy(int member) {
        engine.peers[group.worldRank(member)].evictedUs = true;
    }

    /** Notes that the program is told of a member's loss, and so knows that messages to it may be lost too. */
    protected final void noteLossReported(int member) {
        engine.undelivered.onLostElsewhere(group.worldRank(member));
        engine.undelivered.onReported(group.worldRank(member));
    }

    /** Returns whether the world's backend can hand collectives to the GPUs. */
    protected final boolean offloads() {
        return engine.devices.offloadsCollectives();
    }

    /** Returns whether it has a tensor on a GPU. */
    protected final boolean touchesDevice() {
        return input.block.isOnDevice() || output.block.isOnDevice();
    }

    /**
     * Asks the GPUs to run it, and returns null if a tensor is elsewhere or they cannot.
     *
     * @param planner takes the places of the input and the output; one stands in for the other if that is absent
     */
    protected final @Nullable Move proposeMove(BiFunction<Place, Place, Plan> planner) {
        Buffer in = operands.input() != null ? input : output;
        Buffer out = operands.output() != null ? output : input;
        if (in.block.isOnDevice() && out.block.isOnDevice()) {
            Plan plan = planner.apply(in.block.place(in.offset), out.block.place(out.offset));
            move = engine.devices.mover(in.block.device().gpu()).collective(plan);
        }
        return move;
    }

    /** Starts the proposed move, as a round. */
    public final void runMove(List<ByteBuffer> tickets) {
        Move proposed = Objects.requireNonNull(move);
        wrote = true;
        proposed.start(tickets);
        rounds.awaitDevice(proposed::isOver);
    }

    public final void dropMove() {
        if (move != null) {
            move.cancel();
            move = null;
        }
    }

    /** Claims the tensors and posts the collective. */
    public final Collective begin() {
        Region read = operands.input();
        Region written = operands.written();
        boolean inPlace = operands.isInPlace();
        if (read != null && !(inPlace && written != null && read.bytes() == written.bytes())) {
            inputClaim = read.storage().claim(this, read.offset(), read.end(), true, false, blocking);
            input.block = read.storage().block();
            if (inPlace) {
                releaseInput();
            }
        }
        try {
            if (written != null) {
                boolean reads = inPlace && read != null && read.bytes() == written.bytes();
                claim = written.storage().claim(this, written.offset(), written.end(), reads, true, blocking);
                output.block = written.storage().block();
                if (inPlace) {
                    input.block = output.block;
                }
            }
        } catch (RuntimeException | Error e) {
            engine.lock();
            abandonUnposted();
            engine.unlock();
            throw e;
        }
        post();
        return this;
    }

    private void releaseInput() {
        if (inputClaim != null) {
            inputClaim.release();
            inputClaim = null;
        }
    }

    @Override
    final void abandonUnposted() {
        releaseInput();
        rounds.release();
        super.abandonUnposted();
    }

    /** The caller holds a claim on the same storage, so the memory stays valid while it is copied without the lock. */
    @Override
    public final void detach() {
        engine.lock();
        Region read = inputClaim == null ? null : operands.input();
        boolean offloaded = move != null;
        long inputMark = input.mark;
        engine.unlock();
        if (read == null) {
            return;
        }
        if (offloaded) {
            // The GPU cannot be pointed to a copy any more. Every rank is in the collective, so it ends soon.
            awaitRelease();
            return;
        }
        Block copy = copyInput(read.storage().block(), inputMark, read.offset(), read.bytes());
        if (!switchTo(copy)) {
            copy.free();
        }
    }

    private boolean switchTo(Block copy) {
        engine.lock();
        try {
            if (inputClaim == null || move != null) {
                return false;
            }
            rounds.move(input, copy);
            releaseInput();
            return true;
        } finally {
            engine.unlock();
        }
    }

    @Override
    final void start() {
        role = group.collectives.role;
        failure = group.collectives.admit(this);
        if (touchesDevice()) {
            scheduled = true;
            rounds.awaitDevice(() -> failure != null || (isUsable(input) && isUsable(output)));
        }
        step();
    }

    private static boolean isUsable(Buffer buffer) {
        return buffer.block.isReady(buffer.mark);
    }

    /** Has the engine look at it again, because something that it waited for has happened. */
    final void wake() {
        if (!scheduled && !hasEnded()) {
            scheduled = true;
            engine.wake(this);
        }
    }

    @Override
    public final Step step() {
        try {
            return runRounds();
        } catch (RuntimeException | Error e) {
            scheduled = false;
            engine.breakDown(e);
            if (!hasEnded()) {
                end(failure != null ? failure : new Failure(subject() + " failed: " + e, e));
            }
            return Step.DONE;
        }
    }

    private Step runRounds() {
        // What ends within this call must not schedule it again.
        scheduled = true;
        for (int run = 0; run < ROUNDS_PER_STEP && isReady() && !lastRoundPosted; run++) {
            runRound();
        }
        if (!isReady()) {
            if (failure != null && rounds.areAllOver()) {
                conclude();
            }
        } else if (!lastRoundPosted) {
            return requeue();
        } else if (rounds.awaitLent()) {
            conclude();
        }
        scheduled = false;
        return Step.DONE;
    }

    private Step requeue() {
        engine.schedule(this);
        return Step.DONE;
    }

    private boolean isReady() {
        Failure cause = rounds.failure();
        if (cause != null && failure == null) {
            group.collectives.breakFrom(this, cause);
        }
        return failure == null && rounds.isRoundOver();
    }

    private void runRound() {
        rounds.next();
        try {
            lastRoundPosted = !nextRound();
            output.settle(0, Long.MAX_VALUE);
        } catch (DeviceFault e) {
            group.collectives.breakFrom(this, deviceFailed(e));
        } catch (Loan.Recalled e) {
            rounds.stall();
        } catch (Failure agreed) {
            failure = agreed;
        } catch (IllegalStateException | InternalError e) {
            group.collectives.breakFrom(this, memoryVanished(e));
        } catch (OutOfMemoryError e) {
            group.collectives.breakFrom(this, new Failure(subject() + " ran out of memory", e));
        } catch (ProtocolViolation | IndexOutOfBoundsException e) {
            group.collectives.breakFrom(this, new Failure(subject() + " got a malformed message", e));
        }
        input.dropMirrors();
        output.dropMirrors();
    }

    /** Fails the collective, once the transfers that are under way have let go of its memory. */
    final void abandon(Reason cause) {
        if (failure == null) {
            failure = cause.of(this);
            rounds.withdraw(failure);
            dropMove();
            wake();
        }
    }

    private void conclude() {
        group.collectives.pending.remove(this);
        wrote |= failure != null && rounds.wasVisited();
        dropMove();
        rounds.release();
        releaseInput();
        if (failure == null) {
            Region shown = operands.shown();
            engine.history.addCollective(kind(), dtype, shown == null ? 0 : shown.bytes());
        }
        if (claim != null && failure == null) {
            claim.succeed();
        } else if (claim != null && failure != null) {
            claim.fail(failure, wrote);
            operands.keepInputReadable();
        }
        operands = Operands.NONE;
        end(failure);
    }

    @Override
    final void withdraw(Failure cause) {
        group.collectives.breakFrom(this, cause);
    }

    @Override
    final boolean addBlockers(BitSet worldRanks) {
        return rounds.addBlockers(worldRanks) && !scheduled;
    }

    @Override
    final Result status() {
        return new Result(group.rank(), 0, dtype, shape);
    }

    /** Returns a name that is the same on every rank, such as {@code barrier (collective #3 of the world)}. */
    final String name() {
        return kind() + (survivesLosses() ? " (#" : " (collective #") + number + " of " + group.label() + ")";
    }

    @Override
    public final String describe() {
        return kind() + (blocking ? "(" : "Async(") + arguments() + ")" + group.suffix();
    }
}
