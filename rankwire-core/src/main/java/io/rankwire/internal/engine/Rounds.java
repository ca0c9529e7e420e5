package io.rankwire.internal.engine;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.type.Datatype;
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
public final class Rounds {
    /** In a group of up to this many ranks, every collective starts with a message from each to each. */
    public static final int MAX_DIRECT_RANKS = Notes.MAX_MEMBERS;

    static final Buffer NOTHING = new Buffer(Transfer.NO_MEMORY, 0);

    private static final long COPY_STEP_BYTES = 256 << 10;
    private static final long DEVICE_COPY_STEP_BYTES = 16 << 20;

    /** A collective needs no credit, so it pushes only its first bytes. That bounds what a peer which is behind has to buffer. */
    private static final long MAX_PUSHED_BYTES = 4 << 20;

    private static final long[] FLAT = {0};

    private final Collective owner;
    private final List<Transfer> transfers = new ArrayList<>();
    private final List<Loan> loans = new ArrayList<>();
    private final List<Block> scratch = new ArrayList<>();

    /** The last round of notes. */
    private @Nullable Notes notes;

    private int noteRounds;

    /** What that count was after the last {@link #meet}. */
    private int meetingRounds;

    private @Nullable Window window;

    /** What must end before the next round starts. */
    private int due;

    /** How many of those end with no message from a peer. */
    private int localTasks;

    private long sentBytes;
    private boolean stalled;
    private boolean withdrawn;
    private @Nullable Failure failure;

    Rounds(Collective owner) {
        this.owner = owner;
    }

    /** Returns the role of the thread that called the collective. */
    public ThreadRole callersRole() {
        return owner.role;
    }

    /** Sends bytes. The round lasts until they may be reused. */
    public void send(int dst, Buffer buffer, long offset, long bytes) {
        send(dst, buffer, offset, bytes, false);
    }

    /** Sends bytes to a {@link #borrow}. They stay in use during the next round too, in which the peer reads them. */
    public void lend(int dst, Buffer buffer, long offset, long bytes) {
        send(dst, buffer, offset, bytes, true);
    }

    private void send(int dst, Buffer buffer, long offset, long bytes, boolean lent) {
        Peer peer = owner.engine.peers[owner.group.worldRank(dst)];
        MemorySegment memory = buffer.block.memory();
        boolean onHost = !buffer.block.isOnDevice();
        buffer.settle(offset, bytes);
        if (onHost
                && peer.outbox.fitsFrame(bytes)
                && !owner.group.hasLeft(peer)
                && peer.outbox.sendNow(
                        context(), tag(), Datatype.UINT8, FLAT, memory, buffer.offset + offset, (int) bytes)) {
            peer.outbox.flushAfterSend(false);
            return;
        }
        Send send = new Send(owner.group, false, context(), peer.rank, tag(), span(buffer, offset, bytes));
        send.lent = lent;
        if (!peer.outbox.fitsFrame(bytes)) {
            send.awaitsReceive = sentBytes >= MAX_PUSHED_BYTES;
            sentBytes += bytes;
        }
        if (lent && onHost && !buffer.block.isShared() && peer.link.peerHeap() != null) {
            // One copy into memory that the peer can read in place, instead of two through the ring.
            send.takeCopy();
        } else {
            send.origin = buffer;
        }
        start(send);
    }

    /**
     * Tells all the other members of a group of up to {@link #MAX_DIRECT_RANKS} the same. The round lasts until each of them
     * has done so too.
     *
     * @param payload at most the group's {@linkplain Communicator#noteLimit limit}
     */
    public Notes exchangeNotes(int code, long value, MemorySegment payload) {
        Notes round = notes;
        if (noteRounds > 0 || round == null) {
            round = owner.engine.notes.tell(owner.group, noteHead(code), value, payload);
            round.other = notes;
        }
        return awaitNotes(round);
    }

    /** Like {@link #exchangeNotes}, with a payload for each member, this rank included. */
    public Notes dealNotes(int code, long value, IntFunction<MemorySegment> payloads) {
        Notes round = owner.engine.notes.deal(owner.group, noteHead(code), value, payloads);
        round.other = notes;
        return awaitNotes(round);
    }

    private long noteHead(int code) {
        return NoteBoard.head(tag(), noteRounds, owner.group.rank(), code);
    }

    private Notes awaitNotes(Notes round) {
        noteRounds++;
        round.waiter = this;
        notes = round;
        due++;
        onNote();
        if (owner.group.anyLeaver() != null) {
            checkNoteWriters();
        }
        return round;
    }

    /** Exchanges empty notes, so the round lasts until all members have come this far. Any number of these take one object. */
    public void meet() {
        Notes last = notes;
        if (last != null && noteRounds == meetingRounds) {
            notes = last.other;
            owner.engine.notes.recycle(last);
        }
        exchangeNotes(0, 0, Frame.EMPTY);
        meetingRounds = noteRounds;
    }

    /** Returns a bit for each member whose note the round is waiting for. */
    private int missingNotes() {
        return notes == null || notes.waiter == null ? 0 : notes.missing(owner.group.size());
    }

    void onNote() {
        if (missingNotes() == 0) {
            endNotes();
        }
    }

    private void endNotes() {
        if (notes != null && notes.waiter != null) {
            owner.engine.notes.takeDown(notes);
            countEnd();
        }
    }

    /** Fails if a member whose note is missing has left. */
    void checkNoteWriters() {
        for (int missing = missingNotes(); missing != 0; missing &= missing - 1) {
            Peer peer = owner.engine.peers[owner.group.worldRank(Integer.numberOfTrailingZeros(missing))];
            if (owner.group.hasLeft(peer)) {
                fail(owner.group.lost(owner, peer));
            }
        }
    }

    /** Opens shared memory to the other members of a mapped group, until the collective ends. */
    public Window open(Buffer buffer, long bytes) {
        window = new Window(owner, buffer, bytes);
        return window;
    }

    /** Returns whether a peer may have written to the output. */
    boolean wasVisited() {
        return window != null && window.wasVisited();
    }

    public void receive(int src, Buffer buffer, long offset, long bytes) {
        buffer.settle(offset, bytes);
        start(receiveOf(Receive.Mode.INTO, src, span(buffer, offset, bytes)));
    }

    /** Receives a lent message, which the next round can read without a copy if it is in shared memory. */
    public Loan borrow(int src, long bytes) {
        return loan(src, bytes, true);
    }

    /** Receives a sent message of any size up to a limit, into memory that lasts until the collective ends. */
    public Loan receiveAny(int src, long maxBytes) {
        return loan(src, maxBytes, false);
    }

    /** Returns whether a loan was delivered, which only a collective that survives losses has to ask. */
    public boolean wasDelivered(Loan loan) {
        return loan.copy != null;
    }

    private Loan loan(int src, long maxBytes, boolean mayBeInPlace) {
        Receive receive = receiveOf(Receive.Mode.BORROW, src, span(NOTHING, 0, maxBytes));
        Loan loan = new Loan(mayBeInPlace);
        receive.loan = loan;
        loans.add(loan);
        start(receive);
        return loan;
    }

    /** Ends a loan before the collective does. */
    public void release(Loan loan) {
        loan.release();
        loans.remove(loan);
    }

    /** Copies within this rank, in steps between which the engine does other work. */
    public void copy(Buffer from, long fromOffset, Buffer to, long toOffset, long bytes) {
        from.settle(fromOffset, bytes);
        to.settle(toOffset, bytes);
        beginTask();
        long stepBytes = from.block.isOnDevice() && to.block.isOnDevice() ? DEVICE_COPY_STEP_BYTES : COPY_STEP_BYTES;
        long[] done = {0};
        owner.engine.schedule(() -> {
            long length = Math.min(stepBytes, bytes - done[0]);
            try {
                if (!withdrawn) {
                    from.copyTo(fromOffset + done[0], to, toOffset + done[0], length);
                }
            } catch (DeviceFault e) {
                fail(owner.deviceFailed(e));
            } catch (IllegalStateException | InternalError e) {
                fail(owner.memoryVanished(e));
            }
            done[0] += length;
            if (done[0] < bytes && !withdrawn && failure == null) {
                return Task.Step.WORKED;
            }
            endTask();
            return Task.Step.DONE;
        });
    }

    /** Makes the round last until a GPU has got somewhere. */
    void awaitDevice(BooleanSupplier condition) {
        beginTask();
        owner.engine.devices.when(condition, this::endTask);
    }

    /** Returns memory that lasts until it is freed or the collective ends. */
    public Buffer scratch(long bytes) {
        Block block = Loan.allocate(bytes);
        if (block.isShared()) {
            scratch.add(block);
        }
        return new Buffer(block, 0);
    }

    /** Returns scratch memory that peers on the host can reach, however small it is. */
    public Buffer sharedScratch(long bytes) {
        Block block = Allocator.allocate(bytes);
        scratch.add(block);
        return new Buffer(block, 0);
    }

    public void free(Buffer buffer) {
        if (scratch.remove(buffer.block)) {
            buffer.block.free();
        }
    }

    private Receive receiveOf(Receive.Mode mode, int src, Span span) {
        return new Receive(owner.group, false, mode, context(), owner.group.worldRank(src), tag(), span);
    }

    private static Span span(Buffer buffer, long offset, long bytes) {
        return new Span(buffer.block, buffer.offset + offset, bytes, Datatype.UINT8, FLAT);
    }

    private long context() {
        return Context.collectivesOf(owner.group.context.id);
    }

    private int tag() {
        return owner.tag();
    }

    private void start(Transfer transfer) {
        transfer.parent = owner;
        transfers.add(transfer);
        due += isLent(transfer) ? 0 : 1;
        transfer.start();
    }

    private static boolean isLent(Operation transfer) {
        return transfer instanceof Send send && send.lent;
    }

    void onEnded(Operation transfer) {
        if (transfer.error != null && !owner.survivesLosses()) {
            fail(transfer.error);
        }
        if (!isLent(transfer)) {
            countEnd();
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

    void fail(Failure cause) {
        failure = failure == null ? cause : failure;
        owner.wake();
    }

    @Nullable
    Failure failure() {
        return failure;
    }

    /** Holds the collective until it learns why a loan was recalled. */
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
        int kept = 0;
        for (int i = 0; i < transfers.size(); i++) {
            if (transfers.get(i) instanceof Send send && !send.hasEnded()) {
                due += send.lent ? 1 : 0;
                send.lent = false;
                transfers.set(kept++, send);
            }
        }
        while (transfers.size() > kept) {
            transfers.removeLast();
        }
    }

    /** Makes what is still lent fall due, and returns whether nothing is. */
    boolean awaitLent() {
        next();
        return due == 0;
    }

    void withdraw(Failure cause) {
        withdrawn = true;
        for (Transfer transfer : transfers) {
            if (!transfer.hasEnded()) {
                transfer.withdraw(cause);
            }
        }
        endNotes();
        if (window != null) {
            shut(window);
        }
    }

    private void shut(Window opened) {
        opened.shut();
        beginTask();
        owner.engine.schedule(() -> {
            if (!opened.isVacated()) {
                return Task.Step.STALLED;
            }
            endTask();
            return Task.Step.DONE;
        });
    }

    /** Replaces a buffer's memory with a copy, which is freed at the end. */
    void move(Buffer buffer, Block copy) {
        for (Transfer transfer : transfers) {
            if (transfer instanceof Send send && !send.hasEnded() && buffer.equals(send.origin)) {
                send.moveTo(copy, send.offset - buffer.offset);
            }
        }
        buffer.block = copy;
        buffer.offset = 0;
        buffer.mark = 0;
        scratch.add(copy);
    }

    /** Returns false if the round goes on by itself. */
    boolean addBlockers(BitSet worldRanks) {
        boolean blocked = due > 0 && localTasks == 0 && !stalled;
        for (int missing = missingNotes(); missing != 0; missing &= missing - 1) {
            worldRanks.set(owner.group.worldRank(Integer.numberOfTrailingZeros(missing)));
        }
        for (Transfer transfer : transfers) {
            blocked &= transfer.hasEnded() || transfer.addBlockers(worldRanks);
        }
        return blocked;
    }

    void release() {
        while (notes != null) {
            Notes last = notes;
            notes = last.other;
            owner.engine.notes.recycle(last);
        }
        if (window != null) {
            window.release();
            window = null;
        }
        for (int i = 0; i < loans.size(); i++) {
            loans.get(i).release();
        }
        for (int i = 0; i < scratch.size(); i++) {
            scratch.get(i).free();
        }
        loans.clear();
        scratch.clear();
        transfers.clear();
    }
}
