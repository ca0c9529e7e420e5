package io.rankwire.internal.collective;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.buffer.HostBuffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.p2p.BufferReceive;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.p2p.Send;
import io.rankwire.internal.protocol.LocalCopy;
import io.rankwire.internal.protocol.TransferError;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The verbs in which a {@link Collective} is written, and the transfers that it has under way. Ranks are the group's.
 * Between two ranks, the nth send or lend of a collective meets its nth receive or borrow.
 */
public final class Rounds implements InlineRound.Waiter {
    /** Ends a round whose peer has taken its memory back. The reason follows on the channel. */
    static final class Stalled extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Stalled() {
            super(null, null, false, false);
        }
    }

    private static final class OperandSend extends Send {
        final Operand operand;
        final long from;
        final long length;
        /** Whether it need not end until the next round. */
        boolean lent;

        OperandSend(Communicator group, int dst, int tag, Operand operand, long from, long length, boolean lent) {
            super(group, dst, tag, operand.part(from, length));
            this.operand = operand;
            this.from = from;
            this.length = length;
            this.lent = lent;
        }
    }

    /** What only a collective with more than inline rounds needs. */
    private static final class Resources {
        final List<Operation> transfers = new ArrayList<>();
        final List<Borrowed> borrowed = new ArrayList<>();
        final List<Block> scratch = new ArrayList<>();

        @Nullable
        Window window;
    }

    private final Collective owner;
    private final Communicator group;
    private @Nullable Resources resources;
    /** The last inline round. */
    private @Nullable InlineRound inline;

    private int inlineRounds;
    /** What that count was after the last {@link #meet}. */
    private int meetingRounds;
    /** What must end before the next round starts. */
    private int due;
    /** How many of those end with no message from a peer. */
    private int localTasks;

    private boolean stalled;
    private boolean withdrawn;
    private @Nullable Failure failure;

    Rounds(Collective owner, Communicator group) {
        this.owner = owner;
        this.group = group;
    }

    private Resources resources() {
        resources = resources != null ? resources : new Resources();
        return resources;
    }

    private List<Operation> transfers() {
        return resources == null ? List.of() : resources.transfers;
    }

    /** Returns the role of the thread that called the collective. */
    public ThreadRole callersRole() {
        return owner.role;
    }

    /** Sends bytes. The round lasts until they may be reused. */
    public void send(int dst, Operand operand, long offset, long bytes) {
        start(new OperandSend(group, dst, owner.tag(), operand, offset, bytes, false));
    }

    /** Sends bytes to a {@link #borrow}. They stay in use during the next round too, in which the peer reads them. */
    public void lend(int dst, Operand operand, long offset, long bytes) {
        start(new OperandSend(group, dst, owner.tag(), operand, offset, bytes, true));
    }

    public void receive(int src, Operand operand, long offset, long bytes) {
        start(new BufferReceive(group, src, owner.tag(), operand.part(offset, bytes)));
    }

    /** Receives a lent message, which the next round can read without a copy if it is in shared memory. */
    public Borrowed borrow(int src, long bytes) {
        return borrow(new Borrowed(group, src, owner.tag(), bytes, true));
    }

    /** Receives a sent message of any size up to a limit, into memory that lasts until the collective ends. */
    public Borrowed receiveAny(int src, long maxBytes) {
        return borrow(new Borrowed(group, src, owner.tag(), maxBytes, false));
    }

    private Borrowed borrow(Borrowed message) {
        resources().borrowed.add(message);
        start(message);
        return message;
    }

    /** Lets go of a message before the collective ends. */
    public void release(Borrowed message) {
        message.giveBack();
        resources().borrowed.remove(message);
    }

    @NotInlined
    private void start(Operation transfer) {
        resources().transfers.add(transfer);
        due += isLent(transfer) ? 0 : 1;
        transfer.startAsStepOf(owner);
    }

    private static boolean isLent(Operation transfer) {
        return transfer instanceof OperandSend send && send.lent;
    }

    void onEnded(Operation transfer) {
        if (!isLent(transfer)) {
            countEnd();
        }
    }

    /**
     * Tells all the other members of a group of up to {@link InlineRound#MAX_MEMBERS} the same. The round lasts until each of
     * them has done so too.
     *
     * @param payload at most the {@linkplain Channel#eagerLimit limit} of each member's channel
     */
    @NotInlined
    public InlineRound exchangeInline(int code, long value, MemorySegment payload) {
        int label = InlineTable.label(group.rank(), inlineRounds, code);
        if (inlineRounds == 0 && owner.isResumed) {
            return join(owner.collectives.inline.open(owner.tag(), 0));
        }
        for (int member = 0; member < group.size(); member++) {
            sendInline(member, label, value, payload);
        }
        return joinInline(label, value, payload);
    }

    /** Like {@link #exchangeInline}, with a payload for each member, this rank included. */
    public InlineRound scatterInline(int code, long value, IntFunction<MemorySegment> payloads) {
        int label = InlineTable.label(group.rank(), inlineRounds, code);
        for (int member = 0; member < group.size(); member++) {
            sendInline(member, label, value, payloads.apply(member));
        }
        return joinInline(label, value, payloads.apply(group.rank()));
    }

    @NotInlined
    private void sendInline(int member, int label, long value, MemorySegment payload) {
        Peer peer = group.member(member);
        if (member != group.rank() && !group.hasLeft(peer)) {
            peer.outbox.sendInline(Contexts.collectivesOf(group.id()), owner.tag(), label, value, payload);
        }
    }

    private InlineRound joinInline(int label, long value, MemorySegment payload) {
        return join(owner.collectives.inline.record(owner.tag(), label, value, payload, 0, (int) payload.byteSize()));
    }

    private InlineRound join(InlineRound round) {
        round.joined = true;
        round.waiter = this;
        round.other = inline;
        inline = round;
        inlineRounds++;
        due++;
        onInline();
        if (group.anyLeaver() != null) {
            checkInlineSenders();
        }
        return round;
    }

    /** Exchanges empty frames, so the round lasts until all members have come this far. Any number of these take one object. */
    public void meet() {
        InlineRound last = inline;
        if (last != null && inlineRounds == meetingRounds) {
            inline = last.other;
            owner.collectives.inline.recycle(last);
        }
        exchangeInline(0, 0, MemorySegment.NULL);
        meetingRounds = inlineRounds;
    }

    /** Returns a bit for each member that an inline round is waiting for. */
    private int missingMembers() {
        return inline == null || inline.waiter == null ? 0 : inline.missing(group.size());
    }

    @Override
    public void onInline() {
        if (missingMembers() == 0) {
            endInline();
        }
    }

    @NotInlined
    private void endInline() {
        if (inline != null && inline.waiter != null) {
            owner.collectives.inline.remove(inline);
            countEnd();
        }
    }

    /** Fails if a member that an inline round is waiting for has left. */
    void checkInlineSenders() {
        for (int missing = missingMembers(); missing != 0; missing &= missing - 1) {
            Peer peer = group.member(Integer.numberOfTrailingZeros(missing));
            if (group.hasLeft(peer)) {
                fail(group.lost(owner, peer));
            }
        }
    }

    /** Opens shared memory to the other members of a mapped group, until the collective ends. */
    public Window open(Operand operand, long bytes) {
        Window window = new Window(owner, group, operand, bytes);
        resources().window = window;
        return window;
    }

    /** Returns whether a peer may have written to the output. */
    boolean wasVisited() {
        return resources != null && resources.window != null && resources.window.wasVisited();
    }

    /** Copies within this rank, in steps between which the engine does other work. */
    public void copy(Operand from, long fromOffset, Operand to, long toOffset, long bytes) {
        beginTask();
        from.settle(fromOffset, bytes);
        LocalCopy.start(
                group.engine.progress,
                () -> withdrawn ? null : from.buffer.slice(fromOffset, bytes),
                to.part(toOffset, bytes),
                error -> {
                    if (error instanceof TransferError.BadMemory bad) {
                        fail(owner.badMemory(bad.cause()));
                    }
                    endTask();
                });
    }

    /** Makes the round last until something has happened that no message announces. */
    void await(BooleanSupplier condition) {
        beginTask();
        group.engine.progress.when(condition, this::endTask);
    }

    /** Returns a little memory, which lasts until it is freed or the collective ends. */
    public Operand scratch(long bytes) {
        return keep(Allocator.allocateAnywhere(bytes));
    }

    /** Like {@link #scratch}, but peers on the host can reach it. */
    public Operand sharedScratch(long bytes) {
        return keep(Window.allocateShared(bytes));
    }

    /** Like {@link #scratch} for any size, in {@link Collective#prepare} only. */
    public Operand largeScratch(long bytes) {
        return keep(Allocator.allocate(bytes));
    }

    private Operand keep(Block block) {
        if (block.isShared()) {
            resources().scratch.add(block);
        }
        return new Operand(HostBuffer.of(block), false);
    }

    public void free(Operand scratch) {
        if (resources().scratch.remove(scratch.buffer.block())) {
            scratch.buffer.block().free();
        }
    }

    private void beginTask() {
        due++;
        localTasks++;
    }

    private void endTask() {
        localTasks--;
        countEnd();
    }

    private void countEnd() {
        if (--due == 0) {
            owner.wake();
        }
    }

    /** Fails the collective and the later ones on every rank, for a reason that only this rank knows. */
    public void fail(Failure cause) {
        failure = failure == null ? cause : failure;
        owner.wake();
    }

    @Nullable
    Failure failure() {
        return failure;
    }

    /** Holds the collective until it learns why a peer has taken its memory back. */
    void stall() {
        stalled = true;
    }

    boolean isRoundOver() {
        return due == 0 && !stalled;
    }

    boolean areAllOver() {
        return due == 0;
    }

    /** Starts a round, in which what was lent in the last one falls due. */
    void next() {
        if (resources != null && !resources.transfers.isEmpty()) {
            callInLoans(resources.transfers);
        }
    }

    private void callInLoans(List<Operation> transfers) {
        transfers.removeIf(Operation::hasEnded);
        for (Operation transfer : transfers) {
            if (transfer instanceof OperandSend send && send.lent) {
                send.lent = false;
                due++;
            }
        }
    }

    /** Makes what is still lent fall due, and returns whether nothing is. */
    boolean awaitLent() {
        next();
        return due == 0;
    }

    void withdraw(Failure cause) {
        withdrawn = true;
        for (Operation transfer : transfers()) {
            if (!transfer.hasEnded()) {
                if (transfer instanceof OperandSend send && send.lent) {
                    // The collective may end only when the peer has let go of it.
                    send.lent = false;
                    due++;
                }
                transfer.withdraw(cause);
            }
        }
        endInline();
        if (resources != null && resources.window != null) {
            await(resources.window.shut());
        }
    }

    /** Replaces an operand's memory with a copy, which is freed at the end. */
    void move(Operand operand, Buffer copy) {
        for (Operation transfer : transfers()) {
            if (transfer instanceof OperandSend send && !send.hasEnded() && operand.equals(send.operand)) {
                send.moveTo(copy.slice(send.from, send.length));
            }
        }
        operand.buffer = copy;
        resources().scratch.add(copy.block());
    }

    /** Returns false if the round goes on by itself. */
    boolean addBlockers(BitSet worldRanks) {
        boolean blocked = due > 0 && localTasks == 0 && !stalled;
        for (int missing = missingMembers(); missing != 0; missing &= missing - 1) {
            worldRanks.set(group.worldRank(Integer.numberOfTrailingZeros(missing)));
        }
        for (Operation transfer : transfers()) {
            blocked &= transfer.hasEnded() || transfer.addBlockers(worldRanks);
        }
        return blocked;
    }

    @NotInlined
    void release() {
        while (inline != null) {
            InlineRound last = inline;
            inline = last.other;
            owner.collectives.inline.recycle(last);
        }
        if (resources != null) {
            release(resources);
            resources = null;
        }
    }

    private static void release(Resources held) {
        if (held.window != null) {
            held.window.release();
        }
        held.borrowed.forEach(Borrowed::giveBack);
        held.scratch.forEach(Block::free);
    }
}
