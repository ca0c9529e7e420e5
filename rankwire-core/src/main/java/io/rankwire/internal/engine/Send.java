package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.type.Shapes;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** A message on its way out. Its peer's {@link Outbox} moves it. */
final class Send extends Transfer implements Outbox.Queued {
    enum Stage {
        QUEUED,
        OFFERED,
        ACCEPTED
    }

    Stage stage = Stage.QUEUED;

    /** Its number among the messages to this peer, which also names its transfer. */
    long sequence;

    long streamed;

    /** Its {@link SharedCopy} slot. It may outlive the send, until the peer has answered. */
    @Nullable
    Block slot;

    /** For a step of a collective: the buffer that it reads, and whether it need not end until the next round. */
    @Nullable
    Buffer origin;

    boolean lent;

    /** Whether its bytes wait to be asked for, even if they could go eagerly or be pushed. */
    boolean awaitsReceive;

    /** Set if it was offered from a GPU. */
    @Nullable
    DeviceSend device;

    /** Whether the block is a private copy of the tensor's old values. */
    private boolean detached;

    /** Set from its failure on, although it ends only when the GPUs have let go of its memory. */
    private boolean failed;

    Send(Communicator group, boolean blocking, long context, int peer, int tag, Span span) {
        super(group, blocking, context, peer, tag, span);
    }

    @Override
    void start() {
        Peer to = engine.peers[peer];
        if (group.hasLeft(to)) {
            fail(group.lost(this, to));
        } else {
            to.outbox.post(this);
        }
    }

    boolean mayDeferFlush() {
        return !blocking && parent == null && stage == Stage.QUEUED;
    }

    boolean mayBePushed() {
        return !awaitsReceive && !block.isOnDevice();
    }

    void succeed() {
        if (parent == null) {
            engine.history.add(History.Kind.SEND, peer, tag, dtype, bytes);
        }
        release();
        end(null);
    }

    void fail(Failure failure) {
        // A blocking send throws its own error, unless the JVM exits first.
        if (parent == null && (!blocking || engine.closing != null)) {
            engine.undelivered.add(this);
        }
        failed = true;
        if (device == null) {
            endFailed(failure);
        } else {
            device.giveUp(() -> endFailed(failure));
        }
    }

    private void endFailed(Failure failure) {
        release();
        end(failure);
    }

    /** Returns whether its outcome is known, so that nothing more is to be sent for it. */
    boolean isDecided() {
        return failed || hasEnded();
    }

    private void release() {
        if (device != null) {
            device.close();
        }
        if (claim != null) {
            claim.release();
            claim = null;
        }
        if (detached) {
            block.free();
        }
        block = NO_MEMORY;
    }

    void freeSlot() {
        if (slot != null) {
            slot.free();
            slot = null;
        }
    }

    @Override
    void withdraw(Failure cause) {
        if (failed) {
            return;
        }
        engine.peers[peer].outbox.withdraw(this, cause);
        if (peer == engine.rank && parent == null) {
            // The rank's next receive must not find the message that it has just taken back.
            engine.advance();
        }
    }

    /** The caller holds a claim on the same storage, so the memory stays valid while it is copied without the lock. */
    @Override
    public void detach() {
        engine.lock();
        Block source = claim == null ? null : block;
        long sourceOffset = offset;
        long sourceMark = mark;
        engine.unlock();
        if (source == null) {
            return;
        }
        Block copy = copyInput(source, sourceMark, sourceOffset, bytes);
        if (!switchTo(copy)) {
            copy.free();
        }
    }

    /** Sends a private copy of the bytes. It has not been started. */
    void takeCopy() {
        moveTo(Allocator.copyOf(block, offset, bytes), 0);
        detached = true;
    }

    /** Returns a send that nobody waits for, and that goes on from a private copy on the host where this one has got to. */
    Send heir() {
        Block copy = Allocator.copyOnHost(block, offset, bytes);
        Send heir = new Send(group, false, context, peer, tag, new Span(copy, 0, bytes, dtype, shape));
        heir.detached = true;
        heir.stage = stage;
        heir.sequence = sequence;
        heir.streamed = streamed;
        return heir;
    }

    /** Continues from an equal copy of the bytes. */
    void moveTo(Block copy, long copyOffset) {
        if (device != null) {
            device.onSourceMoved();
        }
        block = copy;
        offset = copyOffset;
        mark = 0;
        if (slot != null) {
            SharedCopy.moveSource(slot.memory(), copy.sharedOffset(copyOffset));
        }
    }

    private boolean switchTo(Block copy) {
        engine.lock();
        try {
            if (claim == null) {
                return false;
            }
            moveTo(copy, 0);
            detached = true;
            claim.release();
            claim = null;
            return true;
        } finally {
            engine.unlock();
        }
    }

    @Override
    void abandonUnposted() {
        release();
        end(null);
    }

    @Override
    boolean addBlockers(BitSet worldRanks) {
        worldRanks.set(peer);
        return stage == Stage.OFFERED;
    }

    @Override
    Result status() {
        return new Result(group.rank(), tag, dtype, shape);
    }

    @Override
    public String describe() {
        return (blocking ? "send(" : "isend(") + Shapes.describe(dtype, shape) + ", dst=" + group.rankOf(peer)
                + ", tag=" + tag + ")" + group.suffix();
    }
}
