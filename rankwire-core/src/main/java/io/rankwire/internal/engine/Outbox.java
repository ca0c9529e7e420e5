package io.rankwire.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.ProtocolViolation;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that goes to one peer. A small message goes eagerly, payload and all, while the peer's credit lasts. Any other is
 * offered, and its bytes move once the peer accepts: by a {@link SharedCopy}, or streamed between the frames. The round trip
 * costs as much as many bytes, so a message of a few frames' size may be pushed: while credit lasts, its bytes follow the offer
 * unasked.
 */
final class Outbox {
    /** An exchange of a few messages should not wait for company, but a long burst is cheaper in one write. */
    private static final int SENDS_FLUSHED_AT_ONCE = 2;

    private static final int FRAMES_PER_PUSH = 8;
    private static final int FRAMES_PER_PUMP = 256;
    private static final int MAX_BYTES_PER_CHARACTER = 3;

    /** Something that waits for room in the link. */
    sealed interface Queued permits Send, Control {}

    private record Control(long head, long context, long value, MemorySegment payload) implements Queued {}

    private final Peer peer;
    private final Engine engine;
    private final Endpoint link;
    private final int payloadLimit;
    private final long creditLimitBytes;
    private final ArrayDeque<Queued> backlog = new ArrayDeque<>();
    private final Map<Long, Send> offered = new LinkedHashMap<>();
    private final Streams streams;
    private final ByteBuffer offerWords = Frame.newOffer();
    private final MemorySegment offerPayload = MemorySegment.ofBuffer(offerWords);

    private long creditBytes;
    private long[] lastShape = {0};
    private int sharedCopies;

    long messagesSent;
    long framesSent;
    long bytesSent;

    Outbox(Peer peer, long creditBytes) {
        this.peer = peer;
        this.engine = peer.engine;
        this.link = peer.link;
        this.streams = new Streams(this, link);
        this.payloadLimit = link.payloadLimit();
        this.creditLimitBytes = creditBytes;
        this.creditBytes = creditBytes;
    }

    boolean fitsFrame(long bytes) {
        return bytes <= payloadLimit;
    }

    /** Returns whether a message may be pushed, in either direction. */
    boolean fitsPush(long bytes) {
        return bytes < (long) FRAMES_PER_PUSH * payloadLimit;
    }

    /** Sends a message whole if that can be done now, ahead of nothing. */
    boolean sendNow(long context, int tag, Datatype dtype, long[] shape, MemorySegment memory, long offset, int bytes) {
        return backlog.isEmpty()
                && hasCredit(context, bytes)
                && writeEager(context, tag, dtype, shape, memory, offset, bytes);
    }

    boolean hasCredit(long context, long bytes) {
        return creditBytes >= Unmatched.cost(context, bytes);
    }

    private boolean writeEager(
            long context, int tag, Datatype dtype, long[] shape, MemorySegment memory, long offset, int bytes) {
        if ((shape.length != 1 && !writeShape(shape))
                || !link.send(Frame.head(Frame.EAGER, dtype, shape, tag), context, 0, memory, offset, bytes)) {
            return false;
        }
        creditBytes -= Unmatched.cost(context, bytes);
        messagesSent++;
        framesSent++;
        bytesSent += bytes;
        return true;
    }

    private boolean writeShape(long[] shape) {
        if (Arrays.equals(shape, lastShape)) {
            return true;
        }
        MemorySegment payload = MemorySegment.ofArray(new byte[shape.length * Long.BYTES]);
        MemorySegment.copy(shape, 0, payload, Frame.LONG, 0, shape.length);
        if (!write(Frame.SHAPE, 0, 0, payload)) {
            return false;
        }
        lastShape = shape;
        return true;
    }

    /** Writes a frame about a transfer, ahead of the backlog. Returns false if the link has no room. */
    boolean write(int kind, long transfer) {
        return write(kind, 0, transfer, Frame.EMPTY);
    }

    private boolean write(long head, long context, long value, MemorySegment payload) {
        boolean sent = link.send(head, context, value, payload, 0, (int) payload.byteSize());
        framesSent += sent && Frame.isCounted(head) ? 1 : 0;
        return sent;
    }

    /** Flushes after a send, or leaves that to the next advance in a burst of non-blocking sends. */
    void flushAfterSend(boolean mayDefer) {
        if (mayDefer && link.isBuffered() && ++engine.burst > SENDS_FLUSHED_AT_ONCE) {
            engine.flushDue = true;
            engine.stirred = true;
        } else {
            flush();
        }
    }

    /** What one advance sends to a socket shares a write, which costs far more than its bytes. */
    private void flush() {
        if (engine.advancing && link.isBuffered()) {
            engine.flushDue = true;
        } else {
            flushNow();
        }
    }

    void flushNow() {
        if (!link.flush()) {
            engine.stirred = true;
        }
    }

    void post(Send send) {
        if (!backlog.isEmpty() || !write(send)) {
            enqueue(send);
        } else if (streams.isNext(send)) {
            // The offer and the bytes then share a write.
            streams.step();
        }
        flushAfterSend(send.mayDeferFlush());
    }

    private void enqueue(Queued item) {
        backlog.addLast(item);
        engine.stirred = true;
    }

    /** Returns false if the link has no room. */
    private boolean write(Send send) {
        if (send.isDecided()) {
            return true;
        }
        send.sequence = messagesSent + 1;
        if (send.awaitsReceive
                || send.block.isOnDevice()
                || !fitsFrame(send.bytes)
                || !hasCredit(send.context, send.bytes)) {
            return writeOffer(send);
        }
        try {
            if (!writeEager(send.context, send.tag, send.dtype, send.shape, send.block.memory(), send.offset, (int)
                    send.bytes)) {
                return false;
            }
        } catch (IllegalStateException | InternalError e) {
            send.fail(send.memoryVanished(e));
            return true;
        }
        send.succeed();
        return true;
    }

    private boolean writeOffer(Send send) {
        if (send.shape.length != 1 && !writeShape(send.shape)) {
            return false;
        }
        boolean mapped = !fitsFrame(send.bytes) && send.block.isShared() && link.peerHeap() != null;
        boolean pushed = shouldPush(send, mapped);
        Block slot = mapped && !pushed ? openSlot(send) : null;
        offerWords.putLong(0, send.bytes);
        offerWords.putLong(Long.BYTES, slot == null ? Frame.NONE : slot.sharedOffset(0));
        long flags = send.block.isOnDevice() ? Frame.ON_DEVICE : pushed ? Frame.PUSHED : 0;
        long head = Frame.head(Frame.OFFER, send.dtype, send.shape, send.tag) | flags;
        if (!write(head, send.context, send.sequence, offerPayload)) {
            if (slot != null) {
                slot.free();
            }
            return false;
        }
        messagesSent++;
        send.slot = slot;
        send.device = send.block.isOnDevice() ? new DeviceSend(send, peer) : null;
        send.stage = Send.Stage.OFFERED;
        offered.put(send.sequence, send);
        if (pushed) {
            creditBytes -= Unmatched.cost(send.context, send.bytes);
            send.stage = Send.Stage.ACCEPTED;
            streams.add(send);
        }
        return true;
    }

    /**
     * One copy between mapped tensors beats a push, unless the peer has to wait for a core before it can answer. Even then
     * it is better than waiting behind another stream.
     */
    private boolean shouldPush(Send send, boolean mapped) {
        return send.mayBePushed()
                && fitsPush(send.bytes)
                && (!mapped || (engine.crowded && !send.lent && streams.isEmpty()))
                // Half of the credit is left to smaller messages.
                && hasCredit(send.context, 2 * send.bytes);
    }

    /** Returns null if there is no memory for one, and the bytes are then streamed. */
    private static @Nullable Block openSlot(Send send) {
        try {
            Block slot = Allocator.allocate(SharedCopy.SLOT_BYTES);
            SharedCopy.open(slot.memory(), send.block.sharedOffset(send.offset));
            return slot;
        } catch (OutOfMemoryError e) {
            return null;
        }
    }

    void control(long head, long context, long value) {
        control(head, context, value, Frame.EMPTY);
    }

    void control(long head, long context, long value, String text) {
        control(head, context, value, encode(text));
    }

    void move(int step, long transfer, MemorySegment ticket) {
        control(Frame.head(Frame.MOVE, step), 0, transfer, ticket);
    }

    MemorySegment encode(String text) {
        int characters = Math.min(Frame.MAX_TEXT_CHARACTERS, payloadLimit / MAX_BYTES_PER_CHARACTER);
        return MemorySegment.ofArray(
                text.substring(0, Math.min(text.length(), characters)).getBytes(UTF_8));
    }

    private void control(long head, long context, long value, MemorySegment payload) {
        if (peer.gone) {
            return;
        }
        if (!backlog.isEmpty() || !write(head, context, value, payload)) {
            enqueue(new Control(head, context, value, payload));
        }
        flush();
    }

    /** Sends a collective's note, whose payload fits a frame and may be reused at once. */
    void note(long head, long context, long value, MemorySegment payload) {
        int length = (int) payload.byteSize();
        bytesSent += length;
        if (backlog.isEmpty() && link.send(head, context, value, payload, 0, length)) {
            framesSent++;
        } else {
            MemorySegment copy = MemorySegment.ofArray(new byte[length]);
            Bytes.copy(payload, 0, copy, 0, length);
            enqueue(new Control(head, context, value, copy));
        }
        flush();
    }

    void diagnosis(byte[] message) {
        for (int from = 0; from < message.length; from += payloadLimit) {
            int length = Math.min(payloadLimit, message.length - from);
            long more = from + length < message.length ? Frame.MORE : 0;
            control(Frame.DIAGNOSIS | more, 0, 0, MemorySegment.ofArray(message).asSlice(from, length));
        }
    }

    /** If the link is full, what fills it will do as a sign of life. */
    void heartbeat() {
        if (write(Frame.HEARTBEAT, 0, 0, Frame.EMPTY)) {
            flush();
        }
    }

    /** Moves what is waiting into the link. Frames go before bulk bytes. Returns whether anything moved. */
    boolean pump() {
        boolean worked = false;
        if (!backlog.isEmpty()) {
            worked = drainBacklog();
        }
        if (!streams.isEmpty() && (backlog.isEmpty() || link.isMidBulk())) {
            worked |= streams.step();
            // One stream's END can go with the start of the next.
            if (streams.isBetweenSends() && backlog.isEmpty()) {
                worked |= streams.step();
            }
        }
        link.flush();
        return worked;
    }

    private boolean drainBacklog() {
        int written = 0;
        while (written < FRAMES_PER_PUMP && !backlog.isEmpty()) {
            boolean sent = switch (backlog.getFirst()) {
                case Send send -> write(send);
                case Control frame -> write(frame.head, frame.context, frame.value, frame.payload);
            };
            if (!sent) {
                break;
            }
            backlog.removeFirst();
            written++;
        }
        return written > 0;
    }

    /** Ends a send whose END the link has taken. */
    void onStreamed(Send send) {
        offered.remove(send.sequence);
        bytesSent += send.bytes;
        send.succeed();
    }

    void onAccept(long transfer, long targetOffset) {
        Send send = offered.get(transfer);
        if (send == null || send.stage != Send.Stage.OFFERED) {
            throw new ProtocolViolation("an acceptance of the transfer " + transfer + ", which is not on offer");
        }
        send.stage = Send.Stage.ACCEPTED;
        MemorySegment heap = link.peerHeap();
        if (send.isDecided()) {
            return;
        } else if (send.device != null) {
            send.device.onAccept();
        } else if (send.slot == null || targetOffset == Frame.NONE) {
            send.freeSlot();
            streams.add(send);
        } else if (heap != null) {
            MemorySegment target = SharedCopy.within(heap, targetOffset, send.bytes);
            SharedCopy copy = new SharedCopy(send.slot.memory(), send.bytes, engine.rank <= peer.rank);
            engine.schedule(() -> help(send, copy, target));
            sharedCopies++;
        }
    }

    void startStream(Send send) {
        streams.add(send);
    }

    DeviceSend onDevice(long transfer) {
        Send send = offered.get(transfer);
        if (send == null || send.device == null) {
            throw new ProtocolViolation("a move of the transfer " + transfer + ", which is not on offer from a GPU");
        }
        return send.device;
    }

    private Task.Step help(Send send, SharedCopy copy, MemorySegment target) {
        if (!send.isDecided() && copy.push(send.block.memory(), send.offset, target)) {
            return Task.Step.WORKED;
        }
        sharedCopies--;
        if (!peer.gone) {
            link.nudge();
        }
        return Task.Step.DONE;
    }

    /** Handles FINISHED or DECLINE, after which the peer touches the offer's slot no more. */
    void onAnswer(long transfer, boolean finished) {
        Send send = offered.get(transfer);
        if (send == null || (send.slot == null && send.stage == Send.Stage.ACCEPTED && !send.isDecided())) {
            throw new ProtocolViolation("an answer to the transfer " + transfer + ", which expects none");
        }
        offered.remove(transfer);
        send.freeSlot();
        if (send.isDecided()) {
            return;
        }
        if (finished) {
            bytesSent += send.bytes;
            send.succeed();
        } else {
            send.fail(send.group.lost(send, peer));
        }
    }

    void onCredit(long bytes) {
        if (bytes < -creditLimitBytes - creditBytes || bytes > creditLimitBytes - creditBytes) {
            throw new ProtocolViolation("credit that this rank had not spent, or a recall of more than it had");
        }
        creditBytes += bytes;
    }

    /** Ends a pending send now: with the error, or well if the receiver turns out to have all of it. */
    void withdraw(Send send, Failure error) {
        if (peer.foreign != null && send.streamed > 0 && continueFromCopy(send)) {
            send.succeed();
            return;
        }
        if (send.stage != Send.Stage.QUEUED) {
            if (send.slot != null && !SharedCopy.abort(send.slot.memory())) {
                send.succeed();
                return;
            }
            streams.abandon(send);
            control(Frame.ABORT, 0, send.sequence);
        }
        send.fail(error);
    }

    /** A foreign peer cannot be told that the rest of a message will not come. Returns false if there can be no copy. */
    private boolean continueFromCopy(Send send) {
        Send heir;
        try {
            heir = send.heir();
        } catch (IllegalStateException | InternalError | OutOfMemoryError | DeviceFault e) {
            return false;
        }
        offered.put(send.sequence, heir);
        streams.replace(send, heir);
        return true;
    }

    /** Fails an offered send of which a {@link ForeignLink} has let go. */
    void fail(long transfer, Reason failure) {
        Send send = offered.remove(transfer);
        if (send != null && !send.isDecided()) {
            streams.remove(send);
            send.fail(failure.of(send));
        }
    }

    void failAll(Reason failure, boolean peerMayStillRun) {
        for (Send send : List.copyOf(offered.values())) {
            boolean delivered = send.slot != null && !SharedCopy.abort(send.slot.memory());
            if (!peerMayStillRun) {
                send.freeSlot();
            }
            if (send.isDecided()) {
                continue;
            }
            if (delivered) {
                send.succeed();
            } else {
                send.fail(failure.of(send));
            }
        }
        for (Queued item : backlog) {
            if (item instanceof Send send && !send.isDecided()) {
                send.fail(failure.of(send));
            }
        }
        offered.clear();
        streams.clear();
        backlog.clear();
    }

    boolean wantsRoom() {
        return !backlog.isEmpty() || !streams.isEmpty();
    }

    boolean isMoving() {
        return wantsRoom() || sharedCopies > 0;
    }

    boolean isEmpty() {
        return backlog.isEmpty() && offered.isEmpty();
    }
}
