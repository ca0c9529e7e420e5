package io.rankwire.internal.engine;

import io.rankwire.internal.transport.Endpoint;
import java.util.ArrayDeque;

/** The accepted sends to one peer whose bytes pass through the link, one send after the other. */
final class Streams {
    private final Outbox outbox;
    private final Endpoint link;
    private final ArrayDeque<Send> queue = new ArrayDeque<>();

    Streams(Outbox outbox, Endpoint link) {
        this.outbox = outbox;
        this.link = link;
    }

    void add(Send send) {
        queue.addLast(send);
        send.engine.stirred = true;
    }

    /** Returns whether anything moved. */
    boolean step() {
        return !queue.isEmpty() && step(queue.getFirst());
    }

    private boolean step(Send send) {
        long before = send.streamed;
        try {
            if (send.streamed < send.bytes) {
                copy(send);
            }
        } catch (IllegalStateException | InternalError e) {
            outbox.withdraw(send, send.memoryVanished(e));
        }
        if (send.isDecided()) {
            return true;
        }
        if (send.streamed < send.bytes || !outbox.write(Frame.END, send.sequence)) {
            return send.streamed > before;
        }
        queue.removeFirst();
        outbox.onStreamed(send);
        return true;
    }

    private void copy(Send send) {
        long taken = send.device != null && send.block.isOnDevice()
                ? send.device.stream()
                : link.sendBulk(
                        send.sequence, send.block.memory(), send.offset + send.streamed, send.bytes - send.streamed);
        send.streamed += taken;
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
    }

    /** Lets another send go on in the place of one that has begun. */
    void replace(Send send, Send heir) {
        queue.remove(send);
        queue.addFirst(heir);
    }

    void clear() {
        queue.clear();
    }

    boolean isNext(Send send) {
        return send.equals(queue.peekFirst());
    }

    boolean isBetweenSends() {
        return !queue.isEmpty() && queue.getFirst().streamed == 0 && !link.isMidBulk();
    }

    boolean isEmpty() {
        return queue.isEmpty();
    }
}
