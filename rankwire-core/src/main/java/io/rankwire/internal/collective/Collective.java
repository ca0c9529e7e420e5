package io.rankwire.internal.collective;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.DeviceBuffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.os.OutOfLine;
import io.rankwire.internal.p2p.CallText;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Reason;
import io.rankwire.internal.p2p.Result;
import io.rankwire.internal.p2p.Signature;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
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

    private static final long SITE_NANOS = 500_000_000;
    private static final int SHRINK_TAGS = 1 << 30;

    /** Far more collectives than can be pending at once. */
    private static final int STAGE_TAGS = 1 << 24;

    protected final Rounds rounds;

    final Collectives collectives;
    long number;

    /** How many of the group's numbers it takes. A later stage of a call has been given one. */
    int numbersTaken = 1;

    /** Whether an {@link InlineReduction} has taken its number and begun its first round. */
    boolean isResumed;

    private @Nullable Throwable thrownEarlier;
    private int stageOffset;
    ThreadRole role = ThreadRole.NONE;

    private final Thread caller = Thread.currentThread();
    private final Datatype dtype;
    private final long[] shape;
    /** Dropped at the end, so that a request which the program keeps does not keep its tensors. */
    private Operands operands;

    private Operand input = Operand.NONE;
    private Operand output = Operand.NONE;
    private @Nullable Claim inputClaim;
    private boolean scheduled;
    private boolean lastRoundPosted;
    private boolean wrote;
    private @Nullable Failure failure;
    /** Set from its proposal on, while the GPUs may run it. */
    private @Nullable Move move;

    @SuppressWarnings("this-escape")
    protected Collective(Communicator group, Operands operands, boolean blocking) {
        super(group, blocking);
        Region shown = operands.shown();
        this.collectives = Collectives.of(group);
        this.operands = operands;
        this.dtype = shown == null ? Datatype.UINT8 : shown.dtype();
        this.shape = shown == null ? Shapes.FLAT : shown.shape();
        this.rounds = new Rounds(this, group);
    }

    /**
     * Does a bounded amount of local work and posts the next round.
     *
     * @return false if no round follows the one just posted
     * @throws Failure to fail it; that must happen alike on every rank, and the group works on
     */
    protected abstract boolean nextRound();

    protected abstract Signature signature();

    /** Does slow work, such as taking much memory, on the caller's thread before the collective is posted. */
    protected void prepare() {}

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
        return tagOf(number + stageOffset) | (survivesLosses() ? SHRINK_TAGS : 0);
    }

    static int tagOf(long number) {
        return (int) number & (SHRINK_TAGS - 1);
    }

    /** Returns what to add to its number for a tag, so that the stages of one call stay apart. */
    protected final int stageOffset() {
        return stageOffset;
    }

    /** Has it take the numbers of some later stages too. */
    public final void reserve(int laterStages) {
        numbersTaken += laterStages;
    }

    /** Makes it a later stage of the call that another began. It shares that one's number, unless one was reserved for it. */
    public final void follow(Collective first, int stage) {
        boolean reserved = stage < first.numbersTaken;
        numbersTaken = 0;
        number = first.number + (reserved ? stage : 0);
        stageOffset = reserved ? 0 : stage * STAGE_TAGS;
    }

    /** Returns its number among the group's collectives, or among its shrinks, from 1, once it has begun. */
    public final long number() {
        return number;
    }

    /** Says where in the program it was called, as far as the caller's stack still tells, or returns nothing. */
    public final String site() {
        String site = collectives.lines.callSite(caller);
        return site.isEmpty() ? "" : (isBlocking() ? "at " : "at or before ") + site;
    }

    /** Posts a short round in which a blocking caller tells its {@link #site}. Returns false if none is needed. */
    public final boolean awaitSite() {
        boolean pending = isBlocking() && collectives.lines.isCallSitePending(caller);
        if (pending) {
            long endNanos = progress.nowNanos() + SITE_NANOS;
            rounds.await(() -> failure != null
                    || !collectives.lines.isCallSitePending(caller)
                    || progress.nowNanos() - endNanos > 0);
        }
        return pending;
    }

    protected final int rank() {
        return group.rank();
    }

    protected final int size() {
        return group.size();
    }

    protected final Operand input() {
        return input;
    }

    /** Returns the output, which from now on holds neither its old values nor the result until the collective ends. */
    protected final Operand output() {
        wrote = true;
        return output;
    }

    /** Opens an output in shared memory to the other members of a mapped group. */
    protected final Window openOutput(long bytes) {
        return rounds.open(output, bytes);
    }

    /** Fails the later collectives on this rank, for a reason that every rank finds by itself. */
    protected final void failLaterOnes(String reason) {
        collectives.onRevoke(number + 1, -1, name() + " " + reason);
    }

    /** Returns whether it has a tensor on a GPU. */
    protected final boolean touchesDevice() {
        return input.buffer instanceof DeviceBuffer || output.buffer instanceof DeviceBuffer;
    }

    /**
     * Asks the GPUs to run it, and returns null if a tensor is elsewhere or they cannot.
     *
     * @param planner takes the places of the input and the output; one stands in for the other if that is absent
     */
    protected final @Nullable Move proposeMove(BiFunction<Place, Place, Plan> planner) {
        if ((operands.input() != null ? input : output).buffer instanceof DeviceBuffer in
                && (operands.output() != null ? output : input).buffer instanceof DeviceBuffer out) {
            move = engine.movers.of(in.place()).collective(planner.apply(in.place(), out.place()));
        }
        return move;
    }

    /** Starts the proposed move, as a round. */
    public final void runMove(List<ByteBuffer> tickets) {
        Move proposed = Objects.requireNonNull(move);
        wrote = true;
        proposed.start(tickets);
        rounds.await(proposed::isOver);
    }

    public final void dropMove() {
        if (move != null) {
            move.cancel();
            move = null;
        }
    }

    /** Has it go on from an early exit that has stopped, with the claim on its tensor if it has one. */
    final void resume(InlineReduction early, @Nullable Claim held) {
        isResumed = early.number != 0;
        number = early.number;
        thrownEarlier = early.thrown;
        wrote = early.wrote;
        claim = held;
        if (held != null) {
            held.handTo(this);
        }
    }

    /** Claims the tensors and posts the collective. Call it with no lock held. */
    public final Collective begin() {
        try {
            claimOperands();
            prepare();
        } catch (RuntimeException | Error e) {
            progress.run(this::abandonUnposted);
            throw e;
        }
        if (isResumed) {
            // It was posted before, so a close since then cancels it.
            progress.run(this::start);
        } else {
            post();
        }
        return this;
    }

    @NotInlined
    private void claimOperands() {
        Region read = operands.input();
        Region written = operands.written();
        boolean same = operands.isInPlace() && read != null && written != null && read.bytes() == written.bytes();
        if (read != null && !same) {
            claimInput(read);
        }
        if (written != null) {
            claim = claim != null ? claim : written.storage().claim(new Claim(true, isBlocking()), this, written, same);
            output = new Operand(Buffer.of(Objects.requireNonNull(operands.output())), true);
        }
        if (read != null && operands.isInPlace()) {
            input = new Operand(Buffer.of(read), false);
        }
    }

    private void claimInput(Region read) {
        // A receive on another thread may detach the input as soon as it is claimed.
        Claim claimed = read.storage().claim(new Claim(false, isBlocking()), this, read, true);
        if (operands.isInPlace()) {
            claimed.release();
        } else {
            input = new Operand(Buffer.of(read), false);
            progress.run(() -> inputClaim = claimed);
        }
    }

    private void releaseInput() {
        if (inputClaim != null) {
            inputClaim.release();
            inputClaim = null;
        }
    }

    @Override
    protected final void abandonUnposted() {
        releaseInput();
        rounds.release();
        super.abandonUnposted();
    }

    @Override
    public final void detach() {
        if (progress.call(() -> inputClaim != null && move != null)) {
            // The GPU cannot be pointed to a copy any more. Every rank is in the collective, so it ends soon.
            awaitRelease(timeoutNanos());
            return;
        }
        detach(() -> inputClaim == null ? null : input.buffer, copy -> {
            if (inputClaim == null || move != null) {
                return false;
            }
            rounds.move(input, copy);
            releaseInput();
            return true;
        });
    }

    @Override
    protected final void start() {
        role = numbersTaken == 0 ? ThreadRole.NONE : collectives.role;
        failure = collectives.admit(this);
        scheduled = true;
        if (!input.buffer.isReady() || !output.buffer.isReady()) {
            rounds.await(() -> failure != null || (input.buffer.isReady() && output.buffer.isReady()));
        }
        if (step() != Step.DONE) {
            progress.schedule(this);
        }
    }

    /** Has the engine look at it again, because something that it waited for has happened. */
    final void wake() {
        if (!scheduled && !hasEnded()) {
            scheduled = true;
            progress.scheduleUrgent(this);
        }
    }

    @Override
    protected final void onStep(Operation step, @Nullable Failure cause, boolean ended) {
        if (cause != null && !survivesLosses()) {
            rounds.fail(cause);
        }
        if (ended) {
            rounds.onEnded(step);
        }
    }

    /** It stays scheduled during this call, so what ends within it does not schedule it again. */
    @Override
    public final Step step() {
        try {
            scheduled = runRounds();
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
        return scheduled ? Step.WORKED : Step.DONE;
    }

    private void breakDown(Throwable cause) {
        progress.breakDown(cause);
        scheduled = false;
        if (!hasEnded()) {
            end(failure != null ? failure : new Failure(subject() + " failed: " + cause, cause));
        }
    }

    /** Returns whether another round could run at once. */
    @NotInlined
    private boolean runRounds() {
        for (int run = 0; isReady(); run++) {
            if (lastRoundPosted) {
                if (rounds.awaitLent()) {
                    conclude();
                }
                return false;
            }
            if (run == ROUNDS_PER_STEP) {
                return true;
            }
            runRound();
        }
        if (failure != null && rounds.areAllOver()) {
            conclude();
        }
        return false;
    }

    private boolean isReady() {
        Failure cause = rounds.failure();
        if (cause != null && failure == null) {
            collectives.breakFrom(this, cause);
        }
        return failure == null && rounds.isRoundOver();
    }

    private void runRound() {
        rounds.next();
        try {
            if (thrownEarlier != null) {
                throw OutOfLine.rethrow(thrownEarlier);
            }
            lastRoundPosted = !nextRound();
            output.settle(0, Long.MAX_VALUE);
        } catch (RuntimeException | InternalError | OutOfMemoryError e) {
            onRoundThrew(e);
        }
        input.dropMirrors();
        output.dropMirrors();
    }

    private void onRoundThrew(Throwable thrown) {
        switch (thrown) {
            case Rounds.Stalled _ -> rounds.stall();
            case DeviceFault _, IllegalStateException _, InternalError _ -> withdraw(badMemory(thrown));
            case Failure agreed -> failure = agreed;
            case OutOfMemoryError _ -> withdraw(new Failure(subject() + " ran out of memory", thrown));
            case ProtocolViolation _, IndexOutOfBoundsException _ ->
                withdraw(new Failure(subject() + " got a malformed message", thrown));
            default -> throw (RuntimeException) thrown;
        }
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

    @NotInlined
    private void conclude() {
        collectives.pending.remove(this);
        wrote |= failure != null && rounds.wasVisited();
        dropMove();
        rounds.release();
        releaseInput();
        if (failure == null && !isStage()) {
            engine.history.addCollective(group, signature(), isBlocking(), number);
        }
        if (claim != null && failure == null) {
            claim.succeed();
        } else if (claim != null && failure != null) {
            claim.fail(failure, wrote);
            operands.keepInputReadable();
        }
        operands = Operands.NONE;
        input.buffer = HostBuffer.EMPTY;
        output.buffer = HostBuffer.EMPTY;
        end(failure);
    }

    @Override
    public final void withdraw(Failure cause) {
        collectives.breakFrom(this, cause);
    }

    @Override
    public final boolean addBlockers(BitSet worldRanks) {
        return rounds.addBlockers(worldRanks) && !scheduled;
    }

    @Override
    public final Result result() {
        return new Result(group.rank(), 0, dtype, shape);
    }

    /** Returns a name that is the same on every rank, such as {@code barrier (collective #3 of the world)}. */
    public final String name() {
        return CallText.name(group, signature(), number);
    }

    @Override
    public final String describe() {
        return CallText.collective(group, signature(), isBlocking(), number);
    }
}
