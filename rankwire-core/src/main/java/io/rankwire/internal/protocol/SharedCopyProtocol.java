package io.rankwire.internal.protocol;

import io.rankwire.internal.buffer.Buffer;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.memory.Rows;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The payload lies in the sender's shared heap, in one piece or in long rows, and is copied once: by the receiver, and by the sender too if it can reach
 * the target. The offer's key is the place of their {@link CopySlot}, and the acceptance's that of the target.
 */
final class SharedCopyProtocol implements Protocol {
    static final int ID = 1;

    @Override
    public int id() {
        return ID;
    }

    @Override
    public Protocol.@Nullable Sender offer(RendezvousSend send) {
        Channel channel = send.transfers.channel;
        // A small message is offered only for lack of credit, and is cheaper to stream.
        if (!send.source.block().isShared()
                || channel.peerHeap() == null
                || send.source.bytes() <= channel.eagerLimit()
                || send.source.rows() == null) {
            return null;
        }
        Block slot = Allocator.tryAllocateUrgently(CopySlot.BYTES);
        return slot == null ? null : new Sender(send, slot);
    }

    @Override
    public Protocol.@Nullable Receiver accept(RendezvousReceive receive, Buffer target) {
        Rows rows = receive.protocol == ID ? target.rows() : null;
        return rows == null ? null : new Receiver(receive, target.block(), rows);
    }

    static MemorySegment peerHeap(Transfers transfers) {
        MemorySegment heap = transfers.channel.peerHeap();
        if (heap == null) {
            throw new ProtocolViolation("an offer in memory that it does not share");
        }
        return heap;
    }

    static MemorySegment slotOf(RendezvousReceive receive) {
        if (receive.key % CopySlot.BYTES != 0) {
            throw new ProtocolViolation("an offer at an odd address");
        }
        return CopySlot.within(peerHeap(receive.transfers), receive.key, CopySlot.BYTES);
    }

    private static final class Sender implements Protocol.Sender {
        private final RendezvousSend send;
        private final Block slot;

        Sender(RendezvousSend send, Block slot) {
            this.send = send;
            this.slot = slot;
            CopySlot.open(slot.memory(), sourceOffset(), source());
        }

        private Rows source() {
            return Objects.requireNonNull(send.source.rows());
        }

        private long sourceOffset() {
            return send.source.block().sharedOffset(source().offset());
        }

        @Override
        public long key() {
            return slot.sharedOffset(0);
        }

        @Override
        public void onAccept(long key) {
            Transfers transfers = send.transfers;
            CopySlot copy = new CopySlot(slot.memory(), send.source.bytes(), transfers.isLowerRank);
            Rows target = copy.target(peerHeap(transfers), key);
            transfers.sharedCopies++;
            transfers.progress.schedule(() -> help(copy, target));
        }

        /** Only a sender with nothing else to do helps, as the receiver would find the bytes in the wrong core's cache. */
        private Task.Step help(CopySlot copy, Rows target) {
            if (!send.isDecided() && !send.transfers.progress.hasLocalWork() && copy.push(source(), target)) {
                return Task.Step.WORKED;
            }
            send.transfers.sharedCopies--;
            send.transfers.channel.nudge();
            return Task.Step.DONE;
        }

        @Override
        public boolean expectsAnswer() {
            return true;
        }

        @Override
        public void onSourceMoved() {
            CopySlot.moveSource(slot.memory(), sourceOffset());
        }

        @Override
        public boolean revoke() {
            return CopySlot.abort(slot.memory());
        }

        @Override
        public void release() {
            slot.free();
        }
    }

    private static final class Receiver implements Protocol.Receiver, Task {
        private final RendezvousReceive receive;
        private final Transfers transfers;
        private final Block block;
        private final Rows target;
        private final CopySlot copy;

        Receiver(RendezvousReceive receive, Block block, Rows target) {
            this.receive = receive;
            this.transfers = receive.transfers;
            this.block = block;
            this.target = target;
            this.copy = new CopySlot(slotOf(receive), receive.bytes, transfers.isLowerRank && !transfers.isSelf);
        }

        @Override
        public void start() {
            if (block.isShared() && copy.isWorthSharing()) {
                copy.describeTarget(target);
                transfers.channel.accept(receive.number, ID, block.sharedOffset(target.offset()));
            }
            transfers.progress.schedule(this);
        }

        @Override
        public Step step() {
            if (!receive.isRunBy(this)) {
                return Step.DONE;
            }
            CopySlot.Progress progress;
            try {
                progress = copy.pull(peerHeap(transfers), target);
            } catch (ProtocolViolation e) {
                transfers.onViolation.accept(e);
                return Step.DONE;
            } catch (IllegalStateException | InternalError e) {
                receive.answer(true);
                receive.fail(new TransferError.BadMemory(e), true);
                return Step.DONE;
            }
            return switch (progress) {
                case COPIED -> copy.hasLongChunks() ? Step.WORKED_LONG : Step.WORKED;
                case WAITING -> Step.STALLED;
                case COMPLETE -> {
                    receive.answer(true);
                    receive.succeed();
                    yield Step.DONE;
                }
                // The reason follows on the channel: a withdrawal, or the end of the peer.
                case ABORTED -> Step.DONE;
            };
        }

        /** A sender that is only frozen gets a moment to finish its chunk. If it does not, the target has to move. */
        @Override
        public void abandon(TransferError error, boolean senderMayStillWrite) {
            long startedChunks = copy.halt();
            long endNanos = transfers.progress.nowNanos() + CopySlot.STRAGGLER_NANOS;
            BooleanSupplier quiet = () -> !senderMayStillWrite || copy.areFinished(startedChunks);
            transfers.lingering++;
            transfers.progress.when(() -> quiet.getAsBoolean() || !transfers.progress.mayWaitForPeers(endNanos), () -> {
                if (!quiet.getAsBoolean()) {
                    block.forfeit();
                }
                transfers.lingering--;
                receive.fail(error, startedChunks > 0);
            });
        }
    }
}
