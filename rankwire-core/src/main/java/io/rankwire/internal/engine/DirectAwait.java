package io.rankwire.internal.engine;

import io.rankwire.internal.transport.Link;

/** A wait for the only posted receive, whose message is the next frame from its source and so needs no matching. */
final class DirectAwait extends DirectWait {
    private final Receive receive;
    private final Peer source;

    DirectAwait(Receive receive) {
        super(receive.group);
        this.receive = receive;
        this.source = engine.peers[receive.peer];
    }

    /** Returns false if the receive may still be pending. */
    boolean await() {
        engine.lock();
        return awaitAndUnlock();
    }

    @Override
    boolean awaits(Peer peer) {
        return peer.rank == source.rank;
    }

    @Override
    boolean resume() {
        return receive.isPosted && engine.posted.hasOne() && !receive.block.isOnDevice();
    }

    @Override
    Outlook look() {
        Inbox inbox = source.inbox;
        int bytes = (int) receive.bytes;
        long[] shape = receive.shape;
        Link.Peek next = inbox.peek(receive.context, receive.tag, receive.dtype, shape, bytes);
        if (next == Link.Peek.NOTHING) {
            return Outlook.NOT_YET;
        }
        if (next == Link.Peek.OTHER || !inbox.take(receive.context, receive.block.memory(), receive.offset, bytes)) {
            return Outlook.UNUSUAL;
        }
        engine.posted.remove(receive);
        receive.matched = new Envelope(
                source,
                receive.context,
                receive.tag,
                receive.dtype,
                shape.length == 1 ? null : shape,
                bytes,
                inbox.messagesReceived);
        receive.succeed();
        return Outlook.DONE;
    }
}
