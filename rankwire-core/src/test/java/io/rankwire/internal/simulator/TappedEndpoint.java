package io.rankwire.internal.simulator;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.channel.Contexts;
import io.rankwire.internal.channel.Frame;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** One end of a simulated link. It holds frames back at times, and tells the model at which moment each one passes. */
final class TappedEndpoint implements Endpoint, Endpoint.Receiver {
    boolean closed;

    private final Simulation sim;
    private final SimRank rank;
    private final int peer;
    private final Endpoint link;
    private Receiver receiver;
    private long heldUntilNanos;

    TappedEndpoint(Simulation sim, SimRank rank, int peer, Endpoint link) {
        this.sim = sim;
        this.rank = rank;
        this.peer = peer;
        this.link = link;
    }

    private static boolean isEnvelope(long head, long context) {
        int kind = Frame.kind(head);
        return (kind == Frame.EAGER || kind == Frame.OFFER) && !Contexts.isCollective(context);
    }

    @Override
    public boolean pack(long head, long context, Packer payload, int length) {
        throw new AssertionError("the scripts send no views");
    }

    @Override
    public boolean send(long head, long context, long value, MemorySegment payload, long offset, int length) {
        if (!link.send(head, context, value, payload, offset, length)) {
            sim.saw("link full");
            return false;
        }
        sim.moved = true;
        if (!Frame.isCounted(head)) {
            return true;
        }
        sim.event(() -> rank + " writes " + Frame.kind(head) + " (" + value + ") to rank " + peer);
        TappedEndpoint otherEnd = sim.ranks[peer].links[rank.rank];
        if (isEnvelope(head, context)) {
            Call send = sim.ranks[peer].mailbox.next(rank.rank, false);
            send.require(send.step.tag() == Frame.tag(head), "was overtaken");
            send.written = true;
            send.number = value;
            send.delivered = Frame.kind(head) == Frame.EAGER;
        } else if (Frame.kind(head) == Frame.ANSWER && Frame.tag(head) != 0) {
            rank.mailbox.onPayload(peer, value);
        }
        if (peer != rank.rank) {
            otherEnd.heldUntilNanos = Math.max(otherEnd.heldUntilNanos, sim.lagUntil());
        }
        return true;
    }

    @Override
    public int poll(Receiver receiver) {
        if (closed) {
            return link.poll(receiver);
        }
        this.receiver = receiver;
        return sim.now < heldUntilNanos || sim.skipsPoll() ? 0 : link.poll(this);
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        if (Frame.isCounted(head)) {
            sim.event(() -> rank + " reads " + Frame.kind(head) + " (" + value + ") from rank " + peer);
        }
        if (isEnvelope(head, context)) {
            rank.mailbox.onEnvelope(rank.mailbox.next(peer, true));
        }
        switch (Frame.kind(head)) {
            case Frame.END -> rank.mailbox.onPayload(peer, value);
            case Frame.WITHDRAW -> rank.mailbox.onTakenBack(peer, value);
            case Frame.ACCEPT -> sim.saw(context == Channel.NO_KEY ? "streamed" : "copied by both ends");
            case Frame.LEAVE -> {
                if (context == Contexts.WORLD) {
                    rank.mailbox.onDeparted(peer);
                } else {
                    rank.mailbox.onLeft(sim.ranks[peer].groupOf(context), peer);
                }
            }
            default -> {}
        }
        receiver.onFrame(head, context, value, buffer, offset, length);
    }

    @Override
    public void close() {
        link.close();
        sim.moved = true;
        noteClosed();
    }

    private void noteClosed() {
        if (!closed) {
            closed = true;
            rank.onLinkClosed(peer);
        }
    }

    @Override
    public long sendBulk(long transfer, MemorySegment source, long offset, long remaining) {
        long taken = link.sendBulk(transfer, source, offset, remaining);
        sim.moved |= taken > 0;
        return taken;
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {
        receiver.onBulk(transfer, buffer, offset, length);
    }

    @Override
    public ByteBuffer bulkTarget(long transfer, int length) {
        return receiver.bulkTarget(transfer, length);
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {
        receiver.onBulkPlaced(transfer, length);
    }

    @Override
    public String transport() {
        return link.transport();
    }

    @Override
    public int payloadLimit() {
        return link.payloadLimit();
    }

    @Override
    public MemorySegment peerHeap() {
        return link.peerHeap();
    }

    @Override
    public boolean isBuffered() {
        return link.isBuffered();
    }

    @Override
    public boolean isMidBulk() {
        return link.isMidBulk();
    }

    @Override
    public void abandonBulk() {
        link.abandonBulk();
        // A link that stays open only for a farewell delivers nothing more.
        if (rank.engine.hasDropped(peer)) {
            noteClosed();
        }
    }

    @Override
    public boolean flush() {
        return link.flush();
    }

    @Override
    public void nudge() {
        sim.moved = true;
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {}

    @Override
    public void disarmWakeUp() {}
}
