package io.rankwire.internal.collective;

import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Claim;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.CallText;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Result;
import io.rankwire.internal.progress.Wait;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Operator;
import io.rankwire.internal.type.Shapes;
import java.lang.foreign.MemorySegment;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The early exit of a blocking {@link InlineCall}: sends the frames that its {@link Collective} would, and combines those of the peers. One
 * object serves a group's calls in turn, so they leave no garbage.
 *
 * <p>It knows only how to succeed soon. If a peer is late, the ranks say different things, or anything fails, the collective takes over
 * where this has stopped.
 */
final class InlineReduction extends Operation implements InlineRound.Waiter {
    private final Collectives collectives;
    private final Claim ownClaim = new Claim(true, true);
    private InlineCall call;
    private Datatype dtype = Datatype.UINT8;
    private MemorySegment tensor = MemorySegment.NULL;
    private @Nullable InlineRound round;

    /** Its number among the group's collectives, or 0 if it has sent nothing. */
    long number;

    /** What its tensor, or a lack of memory, has thrown. */
    @Nullable
    Throwable thrown;

    boolean wrote;
    private boolean hasSucceeded;

    InlineReduction(Communicator group, InlineCall first) {
        super(group, true);
        this.collectives = Collectives.of(group);
        this.call = first;
        becomeStage();
    }

    /** Returns false if a collective has to {@linkplain #handOverTo take over}. Call it with no lock held. */
    boolean tryRun(InlineCall next, @Nullable Region region, long timeoutNanos) {
        restart();
        call = next;
        number = 0;
        wrote = false;
        hasSucceeded = false;
        setTimeout(timeoutNanos);
        if (region != null) {
            claim = region.storage().claim(ownClaim, this, region, true);
            dtype = region.dtype();
            tensor = region.memory();
        }
        post();
        if (!Wait.briefly(this)) {
            progress.run(this::stop);
        }
        return hasSucceeded;
    }

    /** Returns whether no other thread can know of one that has succeeded. */
    boolean isReusable() {
        return ownClaim.isReusable();
    }

    /** Has the same call's collective go on from where this has stopped, and waits for that. */
    @NotInlined
    void handOverTo(Schedules schedules, @Nullable Region region, long timeoutNanos) {
        Collective heir;
        try {
            heir = region == null
                    ? schedules.barrier(true)
                    : schedules.allReduce(region, Objects.requireNonNull(call.op()), true);
        } catch (RuntimeException | Error e) {
            progress.run(this::abandonUnposted);
            collectives.giveUpNext(subject() + " failed: " + e);
            throw e;
        }
        heir.setTimeout(timeoutNanos);
        heir.resume(this, claim);
        heir.begin().finish();
    }

    @Override
    @NotInlined
    protected void start() {
        if (!collectives.isSound() || collectives.role.digest() != 0 || engine.tracer.isOn()) {
            stop();
            return;
        }
        number = ++collectives.calls;
        int tag = Collective.tagOf(number);
        int label = InlineTable.label(group.rank(), 0, call.code());
        try {
            for (int member = 0; member < group.size(); member++) {
                if (member != group.rank()) {
                    group.member(member)
                            .outbox
                            .sendInline(Contexts.collectivesOf(group.id()), tag, label, call.digest(), tensor);
                }
            }
            // A copy, so that this rank combines what its peers do even if the program writes to the memory unseen.
            round = collectives.inline.record(tag, label, call.digest(), tensor, 0, (int) tensor.byteSize());
        } catch (RuntimeException | Error e) {
            stopFor(e);
            return;
        }
        round.waiter = this;
        onInline();
    }

    @Override
    @NotInlined
    public void onInline() {
        InlineRound heard = Objects.requireNonNull(round);
        if (heard.missing(group.size()) != 0) {
            return;
        }
        if (!collectives.isSound() || !allAgree(heard)) {
            stop();
            return;
        }
        try {
            Operator op = call.op();
            wrote = op != null;
            if (op != null) {
                int size = group.size();
                collectives.reducer.combine(op, dtype, heard.payloads(), size, 0, dtype, tensor, op.divisor(size));
            }
        } catch (RuntimeException | Error e) {
            stopFor(e);
            return;
        }
        collectives.inline.recycle(heard);
        engine.history.addCollective(group, call.signature(), true, number);
        if (claim != null) {
            claim.succeed();
            claim = null;
        }
        hasSucceeded = true;
        stop();
    }

    private boolean allAgree(InlineRound heard) {
        for (int member = 0; member < group.size(); member++) {
            if (heard.code(member) != call.code()
                    || heard.value(member) != call.digest()
                    || heard.length(member) != tensor.byteSize()) {
                return false;
            }
        }
        return true;
    }

    private void stopFor(Throwable error) {
        thrown = error;
        progress.onClosedArena();
        stop();
    }

    @SuppressWarnings("ReferenceEquality")
    private void stop() {
        if (round != null && round.waiter == this) {
            round.waiter = null;
        }
        if (!hasEnded()) {
            round = null;
            tensor = MemorySegment.NULL;
            end(null);
        }
    }

    @Override
    public void withdraw(Failure cause) {
        stop();
    }

    @Override
    public boolean addBlockers(BitSet worldRanks) {
        return false;
    }

    @Override
    public Result result() {
        return new Result(group.rank(), 0, dtype, Shapes.FLAT);
    }

    @Override
    public String describe() {
        return CallText.collective(group, call.signature(), true, number);
    }
}
