package io.rankwire.internal.engine;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Storage;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The point-to-point calls of one group, for any thread. Ranks are the group's. The arguments have been checked, and no
 * region is confined to a thread.
 */
public final class PointToPoint {
    private final Communicator group;
    private final Engine engine;
    private final long context;

    public PointToPoint(Communicator group) {
        this.group = group;
        this.engine = group.engine;
        this.context = group.context.id;
    }

    public void send(Region region, int dst, int tag) {
        if (!sendNow(region, dst, tag, false)) {
            Operation send = prepareSend(region, dst, tag, true);
            send.post();
            send.finish();
        }
    }

    public Operation isend(Region region, int dst, int tag) {
        if (sendNow(region, dst, tag, true)) {
            return new Finished(group, true, region, dst, tag);
        }
        Operation send = prepareSend(region, dst, tag, false);
        send.post();
        return send;
    }

    /** The fast path: a small message goes into the link at once, with no request and no claim on its tensor. */
    private boolean sendNow(Region region, int dst, int tag, boolean mayDeferFlush) {
        Peer peer = engine.peers[group.worldRank(dst)];
        Outbox outbox = peer.outbox;
        if (!outbox.fitsFrame(region.bytes())) {
            return false;
        }
        engine.enter();
        try {
            if (!outbox.hasCredit(context, region.bytes())) {
                // A rank that only sends has had no reason to read the credit that came back.
                engine.advance();
            }
            // A recording needs an operation to describe.
            if (engine.tracer != null || group.closed || group.hasLeft(peer) || !write(outbox, region, tag)) {
                return false;
            }
            // The flush of a ring stalls until the frame's cache line is here, so work before it is free.
            engine.history.add(History.Kind.SEND, peer.rank, tag, region.dtype(), region.bytes());
            outbox.flushAfterSend(mayDeferFlush);
            return true;
        } finally {
            engine.unlock();
        }
    }

    private boolean write(Outbox outbox, Region region, int tag) {
        Storage storage = region.storage();
        if (!storage.lockIfReadable(region.offset(), region.end())) {
            return false;
        }
        try {
            return outbox.sendNow(
                    context,
                    tag,
                    region.dtype(),
                    region.shape(),
                    storage.block().memory(),
                    region.offset(),
                    (int) region.bytes());
        } catch (InternalError unmapped) {
            // The ordinary send meets the same trouble, and reports it.
            return false;
        } finally {
            storage.unlock();
        }
    }

    public Result receive(Region region, int src, int tag) {
        Operation receive = prepareReceive(region, src, tag, true);
        receive.post();
        return receive.finish();
    }

    public Operation irecv(Region region, int src, int tag) {
        Operation receive = prepareReceive(region, src, tag, false);
        receive.post();
        return receive;
    }

    /** Returns a send that has claimed its tensor, and is still to be posted. */
    public Operation prepareSend(Region region, int dst, int tag, boolean blocking) {
        Send send = new Send(group, blocking, context, group.worldRank(dst), tag, Span.of(region));
        send.claim = region.storage().claim(send, region.offset(), region.end(), true, false, blocking);
        send.block = region.storage().block();
        return send;
    }

    /** Returns a receive that has claimed its tensor, and is still to be posted. */
    public Operation prepareReceive(Region region, int src, int tag, boolean blocking) {
        Receive receive = new Receive(group, blocking, Receive.Mode.INTO, context, source(src), tag, Span.of(region));
        receive.claim = region.storage().claim(receive, region.offset(), region.end(), false, true, blocking);
        receive.block = region.storage().block();
        return receive;
    }

    public Receive receiveNew(int src, int tag, boolean blocking) {
        Allocator.collectIfDue();
        Receive receive = new Receive(group, blocking, Receive.Mode.NEW, context, source(src), tag, Span.NONE);
        receive.post();
        return receive;
    }

    public Result probe(int src, int tag) {
        Receive probe = new Receive(group, true, Receive.Mode.PROBE, context, source(src), tag, Span.NONE);
        probe.post();
        return probe.finish();
    }

    public Optional<Result> tryProbe(int src, int tag) {
        Receive probe = new Receive(group, false, Receive.Mode.PROBE, context, source(src), tag, Span.NONE);
        engine.enter();
        try {
            engine.advance();
            group.checkOpen();
            if (!probe.endAtOnce()) {
                return Optional.empty();
            }
        } finally {
            engine.unlock();
        }
        return Optional.of(probe.outcome());
    }

    public Result sendRecv(Region out, int dst, int sendTag, Region in, int src, int receiveTag) {
        Operation lone = sendNowAndPrepareReceive(out, dst, sendTag, in, src, receiveTag);
        if (lone != null) {
            lone.post();
            return lone.finish();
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
        try {
            Wait.untimed(send, Wait.Purpose.CALL, Wait.untimed(receive, Wait.Purpose.CALL, 0));
        } catch (Failure e) {
            boolean sent = send.giveUp(e);
            if (!receive.giveUp(e) || !sent) {
                throw e;
            }
        }
        Result status = receive.outcome();
        send.outcome();
        return status;
    }

    /** The fast path of {@link #sendRecv}. Returns null, with nothing sent or claimed, if the send needs a request. */
    private @Nullable Operation sendNowAndPrepareReceive(
            Region out, int dst, int sendTag, Region in, int src, int receiveTag) {
        if (out.storage().equals(in.storage()) || !engine.peers[group.worldRank(dst)].outbox.fitsFrame(out.bytes())) {
            return null;
        }
        // First, so that a tensor which cannot receive is refused before any byte moves.
        Operation receive = prepareReceive(in, src, receiveTag, true);
        boolean sent = false;
        try {
            sent = sendNow(out, dst, sendTag, false);
        } finally {
            if (!sent) {
                discardAll(List.of(receive));
            }
        }
        return sent ? receive : null;
    }

    /** Posts prepared operations in order, with no other thread's call between them. */
    public void postAll(List<Operation> operations) {
        engine.enter();
        try {
            if (!group.closed) {
                operations.forEach(Operation::startTraced);
                if (engine.flushDue) {
                    engine.advance();
                }
                return;
            }
        } finally {
            engine.unlock();
        }
        discardAll(operations);
        throw group.closedError();
    }

    /** Releases the tensors of prepared operations that will not be posted. */
    public void discardAll(List<Operation> operations) {
        engine.lock();
        try {
            operations.forEach(Operation::abandonUnposted);
        } finally {
            engine.unlock();
        }
    }

    private int source(int src) {
        return src == Receive.ANY ? Receive.ANY : group.worldRank(src);
    }
}
