package io.rankwire.internal.p2p;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Wait;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The point-to-point calls of one group, for any thread. Ranks are the group's. The arguments have been checked, and no
 * region is confined to a thread.
 */
public final class PointToPoint {
    private final Communicator group;
    private final MessageEngine engine;
    private final ProgressEngine progress;
    private final long context;
    private final long timeoutNanos;

    /**
     * A blocking receive that has ended. Its thread uses it again, as garbage would cost a small message more than all else: each
     * fresh page of the young generation is a page fault.
     */
    private @Nullable BufferReceive spare;

    public PointToPoint(Communicator group) {
        this(group, Operation.GROUP_TIMEOUT);
    }

    /** Creates calls whose waits have a limit of their own. */
    public PointToPoint(Communicator group, long timeoutNanos) {
        this.timeoutNanos = timeoutNanos;
        this.group = group;
        this.engine = group.engine;
        this.progress = engine.progress;
        this.context = group.id();
    }

    public void send(Region region, int dst, int tag) {
        if (!trySendAtOnce(region, dst, tag, null)) {
            posted(prepareSend(region, dst, tag, true)).finish();
        }
    }

    /** Starts a send. For a blocking one, the caller then {@linkplain Operation#finish finishes} it. */
    public Operation startSend(Region region, int dst, int tag, boolean blocking) {
        Send send = newSend(region, dst, tag, blocking);
        if (!trySendAtOnce(region, dst, tag, send)) {
            send.claim(region);
            send.post();
        }
        return send;
    }

    /**
     * The early exit of a small message: takes the lock to put it into the channel at once, with no claim on its tensor.
     * Returns false if it has to be claimed and posted after all.
     *
     * @param request what to end, unless the call is blocking and so needs no object
     */
    @NotInlined
    private boolean trySendAtOnce(Region region, int dst, int tag, @Nullable Send request) {
        Peer peer = group.member(dst);
        if (region.bytes() > peer.channel.eagerLimit()) {
            return false;
        }
        progress.enter();
        try {
            if (!peer.outbox.hasCredit(context, region.bytes())) {
                // A rank that only sends has had no reason to read the credit that came back.
                progress.advance();
            }
            boolean traced = engine.tracer.isOn();
            long startNanos = traced ? System.nanoTime() : 0;
            if (group.isClosed() || group.hasLeft(peer) || !tryWrite(region, peer, tag)) {
                return false;
            }
            // The flush of a ring stalls until the frame's cache line is here, so work before it is free.
            boolean blocking = request == null || request.isBlocking();
            engine.history.add(
                    History.Kind.SEND, group, blocking, peer.rank, tag, region.dtype(), region.shape(), region.bytes());
            if (request != null || traced) {
                (request != null ? request : newSend(region, dst, tag, true)).onSentAtOnce(startNanos);
            }
            if (blocking) {
                progress.flush(peer.channel);
            } else {
                progress.flushSoon(peer.channel);
            }
            return true;
        } finally {
            progress.unlock();
        }
    }

    private boolean tryWrite(Region region, Peer peer, int tag) {
        Storage storage = region.storage();
        if (!storage.lockIfReadable(region)) {
            return false;
        }
        try {
            return peer.outbox.trySend(context, tag, region);
        } catch (InternalError unmapped) {
            // The posted send meets the same trouble, and reports it.
            return false;
        } finally {
            storage.unlock();
        }
    }

    private Send newSend(Region region, int dst, int tag, boolean blocking) {
        return timed(new Send(group, blocking, context, dst, tag, region.dtype(), region.shape(), region.bytes()));
    }

    private <T extends Operation> T timed(T operation) {
        operation.setTimeout(timeoutNanos);
        return operation;
    }

    private static <T extends Operation> T posted(T operation) {
        operation.post();
        return operation;
    }

    public Result receive(Region region, int src, int tag) {
        return finish(prepareBlockingReceive(region, src, tag));
    }

    private Result finish(BufferReceive receive) {
        Result result = posted(receive).finish();
        if (receive.isReusable()) {
            spare = receive;
        }
        return result;
    }

    private BufferReceive prepareBlockingReceive(Region region, int src, int tag) {
        BufferReceive receive = spare;
        if (receive == null || receive.threadId != Thread.currentThread().threadId()) {
            receive = timed(new BufferReceive(group, true));
        } else {
            spare = null;
        }
        receive.claim(region, src, tag);
        return receive;
    }

    /** Starts a receive, like {@link #startSend}. */
    public Operation startReceive(Region region, int src, int tag, boolean blocking) {
        return posted(prepareReceive(region, src, tag, blocking));
    }

    /** Returns a send that has claimed its tensor, and is still to be posted. */
    public Operation prepareSend(Region region, int dst, int tag, boolean blocking) {
        Send send = newSend(region, dst, tag, blocking);
        send.claim(region);
        return send;
    }

    /** Returns a receive that has claimed its tensor, and is still to be posted. */
    public Operation prepareReceive(Region region, int src, int tag, boolean blocking) {
        var receive = timed(new BufferReceive(group, blocking));
        receive.claim(region, src, tag);
        return receive;
    }

    public AllocatingReceive receiveNew(int src, int tag, boolean blocking) {
        Allocator.collectIfDue();
        return posted(timed(new AllocatingReceive(group, blocking, src, tag)));
    }

    public Result probe(int src, int tag) {
        return posted(timed(new Probe(group, true, src, tag))).finish();
    }

    public Optional<Result> tryProbe(int src, int tag) {
        Probe probe = new Probe(group, false, src, tag);
        progress.visit();
        boolean ended = progress.call(() -> {
            group.checkOpen();
            return probe.takeUnexpected();
        });
        return ended ? Optional.of(probe.outcome()) : Optional.empty();
    }

    public Result sendRecv(Region out, int dst, int sendTag, Region in, int src, int receiveTag) {
        // With one tensor at both ends, the send has to hold the old values before the receive claims them.
        boolean apart = !out.storage().equals(in.storage())
                && out.bytes() <= group.member(dst).channel.eagerLimit();
        BufferReceive lone = apart ? sendAtOnceAndPrepareReceive(out, dst, sendTag, in, src, receiveTag) : null;
        if (lone != null) {
            return finish(lone);
        }
        Operation send = prepareSend(out, dst, sendTag, true);
        Operation receive;
        try {
            receive = prepareReceive(in, src, receiveTag, true);
        } catch (RuntimeException | Error e) {
            discardAll(List.of(send));
            throw e;
        }
        postAll(List.of(receive, send));
        return finishBoth(send, receive);
    }

    /** Returns null, with nothing sent or claimed, if the send needs a request. */
    private @Nullable BufferReceive sendAtOnceAndPrepareReceive(
            Region out, int dst, int sendTag, Region in, int src, int receiveTag) {
        // First, so that a tensor which cannot receive is refused before any byte moves.
        BufferReceive receive = prepareBlockingReceive(in, src, receiveTag);
        boolean sent = false;
        try {
            sent = trySendAtOnce(out, dst, sendTag, null);
        } finally {
            if (!sent) {
                discardAll(List.of(receive));
            }
        }
        return sent ? receive : null;
    }

    private static Result finishBoth(Operation send, Operation receive) {
        try {
            Wait.untimed(send, Wait.untimed(receive, 0));
        } catch (Failure e) {
            boolean sent = send.giveUp(e);
            if (!receive.giveUp(e) || !sent) {
                throw e;
            }
        }
        Result result = receive.outcome();
        send.outcome();
        return result;
    }

    /** Posts prepared operations in order, with no other thread's call between them. */
    public void postAll(List<Operation> operations) {
        progress.enter();
        try {
            if (group.isClosed()) {
                operations.forEach(Operation::abandonUnposted);
                throw group.closedError();
            }
            operations.forEach(Operation::startTraced);
            if (progress.isFlushDue()) {
                progress.advance();
            }
        } finally {
            progress.unlock();
        }
    }

    /** Releases the tensors of prepared operations that will not be posted. */
    public void discardAll(List<Operation> operations) {
        progress.run(() -> operations.forEach(Operation::abandonUnposted));
    }
}
