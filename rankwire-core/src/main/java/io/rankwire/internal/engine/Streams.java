package io.rankwire.internal.engine;

import io.rankwire.internal.transport.Link;
import java.util.ArrayDeque;

/**
 * The accepted sends to one peer whose bytes pass through the link, one send after the other.
 *
 * <p>A link may take the first bytes by reference, and read them at any time. A MARK follows them, and the send's END waits
 * for the peer's RECEIPT. If the send had to give its tensor up before that, the peer may have read other bytes, so the
 * send starts again from its private copy. A receive ends only with the END, and so never with those bytes.
 */
final class Streams {
    /** The part of a send that goes by reference. */
    static final class Reference {
        private final long bytes;
        private boolean marked;
        private boolean received;
        private boolean spoiled;

        /** Whether all bytes are out, so that the send has left the queue and only waits for the receipt. */
        private boolean parked;

        private Reference(long bytes) {
            this.bytes = bytes;
        }

        /** Says that the memory which has been referred to may change from now on. */
        void spoil() {
            spoiled |= !received;
        }
    }

    private final Outbox outbox;
    private final Link link;
    private final ArrayDeque<Send> queue = new ArrayDeque<>();

    /** Sends that have their receipt, and wait for room for their END. */
    private final ArrayDeque<Send> ending = new ArrayDeque<>();

    Streams(Outbox outbox, Link link) {
        this.outbox = outbox;
        this.link = link;
    }

    void add(Send send, boolean rewindable) {
        long referred = rewindable && send.block.isShared() ? link.referable(send.bytes) : 0;
        send.reference = referred > 0 ? new Reference(referred) : null;
        queue.addLast(send);
        send.engine.stirred = true;
    }

    /** Returns whether anything moved. */
    boolean step() {
        if (!ending.isEmpty() && outbox.write(Frame.END, ending.getFirst().sequence)) {
            outbox.onStreamed(ending.removeFirst());
            return true;
        }
        return !queue.isEmpty() && step(queue.getFirst());
    }

    private boolean step(Send send) {
        Reference reference = send.reference;
        long before = send.streamed;
        try {
            if ((reference == null || refer(send, reference)) && send.streamed < send.bytes) {
                copy(send);
            }
        } catch (IllegalStateException | InternalError e) {
            outbox.withdraw(send, send.memoryVanished(e));
        }
        if (send.isDecided()) {
            return true;
        }
        boolean allOut = send.streamed == send.bytes
                && (reference == null ? outbox.write(Frame.END, send.sequence) : reference.marked);
        if (!allOut) {
            return send.streamed > before;
        }
        queue.removeFirst();
        if (reference == null) {
            outbox.onStreamed(send);
        } else {
            reference.parked = true;
            settleIfDue(send, reference);
        }
        return true;
    }

    /** Returns whether the bytes by reference and their mark are out. */
    private boolean refer(Send send, Reference reference) {
        if (send.streamed < reference.bytes) {
            send.streamed += link.referBulk(
                    send.sequence, send.block.memory(), send.offset + send.streamed, reference.bytes - send.streamed);
        }
        if (!reference.marked && send.streamed == reference.bytes) {
            reference.marked = outbox.write(Frame.MARK, send.sequence);
        }
        return reference.marked;
    }

    private void copy(Send send) {
        long taken = send.device != null && send.block.isOnDevice()
                ? send.device.stream()
                : link.sendBulk(
                        send.sequence, send.block.memory(), send.offset + send.streamed, send.bytes - send.streamed);
        send.streamed += taken;
    }

    /** Returns false if no receipt is due for the send. */
    boolean onReceipt(Send send) {
        Reference reference = send.reference;
        if (reference == null || !reference.marked || reference.received) {
            return false;
        }
        reference.received = true;
        if (!send.isDecided()) {
            settleIfDue(send, reference);
        }
        return true;
    }

    private void settleIfDue(Send send, Reference reference) {
        if (!reference.parked || !reference.received) {
            return;
        }
        if (reference.spoiled) {
            outbox.control(Frame.REWIND, 0, send.sequence);
            send.streamed = 0;
            add(send, false);
        } else {
            ending.addLast(send);
            send.engine.stirred = true;
        }
    }

    /** Takes a send out, and makes up for the bytes of it that the link has promised. */
    void abandon(Send send) {
        if (send.equals(queue.peekFirst())) {
            link.abandonBulk();
        }
        remove(send);
    }

    void remove(Send send) {
        queue.remove(send);
        ending.remove(send);
    }

    /** Lets another send go on in the place of one that has begun. */
    void replace(Send send, Send heir) {
        queue.remove(send);
        queue.addFirst(heir);
    }

    void clear() {
        queue.clear();
        ending.clear();
    }

    boolean isNext(Send send) {
        return send.equals(queue.peekFirst());
    }

    boolean isBetweenSends() {
        return !queue.isEmpty() && queue.getFirst().streamed == 0 && !link.isMidBulk();
    }

    boolean isEmpty() {
        return queue.isEmpty() && ending.isEmpty();
    }
}
