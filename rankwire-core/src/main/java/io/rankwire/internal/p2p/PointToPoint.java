package io.rankwire.internal.p2p;

import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.storage.Region;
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

    public PointToPoint(Communicator group) {
        this.group = group;
        this.engine = group.engine;
        this.progress = engine.progress;
        this.context = group.id();
    }

    /** Starts a send. For a blocking one, the caller then {@linkplain Operation#finish finishes} it. */
    public Operation send(Region region, int dst, int tag, boolean blocking) {
        Send send = newSend(region, dst, tag, blocking);
        if (!send.trySendAtOnce(region)) {
            send.claim(region);
            send.post();
        }
        return send;
    }

    private Send newSend(Region region, int dst, int tag, boolean blocking) {
        return new Send(group, blocking, context, dst, tag, region.dtype(), region.shape(), region.bytes());
    }

    private static <T extends Operation> T posted(T operation) {
        operation.post();
        return operation;
    }

    /** Starts a receive, like {@link #send}. */
    public Operation receive(Region region, int src, int tag, boolean blocking) {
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
        var receive =
                new BufferReceive(group, blocking, context, src, tag, region.dtype(), region.shape(), region.bytes());
        receive.claim(region);
        return receive;
    }

    public AllocatingReceive receiveNew(int src, int tag, boolean blocking) {
        Allocator.collectIfDue();
        return posted(new AllocatingReceive(group, blocking, src, tag));
    }

    public Result probe(int src, int tag) {
        return posted(new Probe(group, true, src, tag)).finish();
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
        Operation lone = apart ? sendAtOnceAndPrepareReceive(out, dst, sendTag, in, src, receiveTag) : null;
        if (lone != null) {
            return posted(lone).finish();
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
    private @Nullable Operation sendAtOnceAndPrepareReceive(
            Region out, int dst, int sendTag, Region in, int src, int receiveTag) {
        // First, so that a tensor which cannot receive is refused before any byte moves.
        Operation receive = prepareReceive(in, src, receiveTag, true);
        boolean sent = false;
        try {
            sent = newSend(out, dst, sendTag, true).trySendAtOnce(out);
        } finally {
            if (!sent) {
                discardAll(List.of(receive));
            }
        }
        return sent ? receive : null;
    }

    private static Result finishBoth(Operation send, Operation receive) {
        try {
            Wait.untimed(send, Wait.Purpose.CALL, Wait.untimed(receive, Wait.Purpose.CALL, 0));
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
