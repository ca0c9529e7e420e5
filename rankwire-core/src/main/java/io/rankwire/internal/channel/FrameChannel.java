package io.rankwire.internal.channel;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.progress.Task;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The channel to another Rankwire engine: writes each verb to an {@link Endpoint} as a {@link Frame}. */
public final class FrameChannel implements Channel {
    private static final MemorySegment EMPTY = MemorySegment.NULL;
    private static final int FRAMES_PER_STEP = 256;
    private static final int MAX_TEXT_CHARACTERS = 2000;
    private static final int MAX_BYTES_PER_CHARACTER = 3;

    private record Queued(long head, long context, long value, MemorySegment payload) {}

    private final int peer;
    private final Endpoint endpoint;
    private final int payloadLimit;
    private final boolean buffered;
    private final ArrayDeque<Queued> backlog = new ArrayDeque<>();
    private final ByteBuffer offerWords = Frame.newOffer();
    private final MemorySegment offerPayload = MemorySegment.ofBuffer(offerWords);

    @SuppressWarnings("NullAway.Init") // By open.
    private ProgressEngine progress;

    @SuppressWarnings("NullAway.Init")
    private FrameDecoder decoder;

    private long[] lastShape = {0};
    private long lastStream;
    private long countedFrames;
    private boolean muted;

    /** Takes over the endpoint to a world rank. */
    public FrameChannel(int peer, Endpoint endpoint) {
        this.peer = peer;
        this.endpoint = endpoint;
        this.payloadLimit = endpoint.payloadLimit();
        this.buffered = endpoint.isBuffered();
    }

    /** Takes over a rank's endpoints, of which there is one for each world rank. */
    public static List<Channel> over(Endpoint... endpoints) {
        return IntStream.range(0, endpoints.length)
                .<Channel>mapToObj(peer -> new FrameChannel(peer, endpoints[peer]))
                .toList();
    }

    @Override
    public void open(ProgressEngine progress, MessageListener messages, TransferListener transfers) {
        this.progress = progress;
        this.decoder = new FrameDecoder(peer, messages, transfers);
    }

    @Override
    public String transport() {
        return endpoint.transport();
    }

    @Override
    public boolean isForeign() {
        return false;
    }

    @Override
    public boolean isBuffered() {
        return buffered;
    }

    @Override
    public int eagerLimit() {
        return payloadLimit;
    }

    @Override
    public @Nullable MemorySegment peerHeap() {
        return endpoint.peerHeap();
    }

    private boolean write(long head, long context, long value, MemorySegment payload, long offset, int length) {
        boolean sent = endpoint.send(head, context, value, payload, offset, length);
        countedFrames += sent && Frame.isCounted(head) ? 1 : 0;
        return sent;
    }

    /** Sends a frame now, or keeps a copy of it until there is room. */
    private void send(long head, long context, long value, MemorySegment payload) {
        if (muted) {
            return;
        }
        if (!backlog.isEmpty() || !write(head, context, value, payload, 0, (int) payload.byteSize())) {
            enqueue(head, context, value, payload);
        }
        progress.flush(this);
    }

    private void enqueue(long head, long context, long value, MemorySegment payload) {
        MemorySegment copy = MemorySegment.ofArray(new byte[(int) payload.byteSize()]);
        Bytes.copy(payload, 0, copy, 0, copy.byteSize());
        backlog.addLast(new Queued(head, context, value, copy));
        progress.onOutputHeld();
    }

    private MemorySegment encode(String text) {
        int characters = Math.min(MAX_TEXT_CHARACTERS, payloadLimit / MAX_BYTES_PER_CHARACTER);
        return MemorySegment.ofArray(
                text.substring(0, Math.min(text.length(), characters)).getBytes(StandardCharsets.UTF_8));
    }

    @Override
    public boolean sendEager(
            long context, int tag, Datatype dtype, long[] shape, MemorySegment payload, long offset, int bytes) {
        return mayBegin(shape) && write(Frame.head(Frame.EAGER, dtype, shape, tag), context, 0, payload, offset, bytes);
    }

    @Override
    public boolean packEager(long context, int tag, Datatype dtype, long[] shape, Endpoint.Packer payload, int bytes) {
        boolean sent =
                mayBegin(shape) && endpoint.pack(Frame.head(Frame.EAGER, dtype, shape, tag), context, payload, bytes);
        countedFrames += sent ? 1 : 0;
        return sent;
    }

    private boolean mayBegin(long[] shape) {
        return backlog.isEmpty() && (shape.length == 1 || Arrays.equals(shape, lastShape) || writeShape(shape));
    }

    private boolean writeShape(long[] shape) {
        MemorySegment payload = MemorySegment.ofArray(new byte[shape.length * Long.BYTES]);
        MemorySegment.copy(shape, 0, payload, Frame.LONG, 0, shape.length);
        boolean sent = write(Frame.SHAPE, 0, 0, payload, 0, (int) payload.byteSize());
        lastShape = sent ? shape : lastShape;
        return sent;
    }

    @Override
    public boolean offer(
            long number, long context, int tag, Datatype dtype, long[] shape, long bytes, int protocol, long key) {
        offerWords.putLong(0, bytes).putLong(Long.BYTES, key);
        long head = Frame.head(Frame.OFFER, dtype, shape, tag) | (long) protocol << Frame.PROTOCOL_SHIFT;
        return mayBegin(shape) && write(head, context, number, offerPayload, 0, Frame.OFFER_BYTES);
    }

    @Override
    public void sendInline(long context, int tag, int label, long value, MemorySegment payload) {
        send(Frame.head(Frame.INLINE, label, tag), context, value, payload);
    }

    @Override
    public void grantCredit(long bytes) {
        send(Frame.CREDIT, 0, bytes, EMPTY);
    }

    @Override
    public void accept(long transfer, int protocol, long key) {
        send(Frame.head(Frame.ACCEPT, protocol), key, transfer, EMPTY);
    }

    @Override
    public void answer(long transfer, boolean received) {
        send(Frame.head(Frame.ANSWER, received ? 1 : 0), 0, transfer, EMPTY);
    }

    /** Frames go before bulk bytes. */
    @Override
    public long stream(long transfer, MemorySegment source, long offset, long remaining) {
        if (!backlog.isEmpty() && !endpoint.isMidBulk()) {
            return 0;
        }
        lastStream = transfer;
        return endpoint.sendBulk(transfer, source, offset, remaining);
    }

    @Override
    public int packLimit() {
        return endpoint.packLimit();
    }

    @Override
    public boolean pack(long transfer, Endpoint.Packer source, int length) {
        return backlog.isEmpty() && endpoint.packBulk(transfer, source, length);
    }

    @Override
    public boolean isMidStream() {
        return endpoint.isMidBulk();
    }

    @Override
    public boolean endStream(long transfer) {
        return write(Frame.END, 0, transfer, EMPTY, 0, 0);
    }

    @Override
    public void withdraw(long transfer) {
        if (transfer == lastStream) {
            endpoint.abandonBulk();
        }
        send(Frame.WITHDRAW, 0, transfer, EMPTY);
    }

    @Override
    public void sendStep(long transfer, boolean toSender, int step, byte[] ticket) {
        send(Frame.head(Frame.STEP, step), toSender ? 1 : 0, transfer, MemorySegment.ofArray(ticket));
    }

    @Override
    public void sendMemo(byte[] memo) {
        send(Frame.MEMO, 0, 0, MemorySegment.ofArray(memo));
    }

    @Override
    public void nudge() {
        if (!muted) {
            endpoint.nudge();
        }
    }

    @Override
    public void leave(long group, String how) {
        send(Frame.LEAVE, group, 0, encode(how));
    }

    @Override
    public void revoke(long group, long fromCall, int lostRank, String reason) {
        send(Frame.head(Frame.REVOKE, lostRank), group, fromCall, encode(reason));
    }

    @Override
    public void announceRepair(long group, long number, String loss) {
        send(Frame.REPAIR, group, number, encode(loss));
    }

    /** If there is no room, what takes it will do as a sign of life. */
    @Override
    public void sendHeartbeat() {
        if (write(Frame.HEARTBEAT, 0, 0, EMPTY, 0, 0)) {
            progress.flush(this);
        }
    }

    @Override
    public void sendDiagnosis(byte[] message) {
        for (int from = 0; from < message.length; from += payloadLimit) {
            int length = Math.min(payloadLimit, message.length - from);
            long head = Frame.head(Frame.DIAGNOSIS, from + length < message.length ? 1 : 0);
            send(head, 0, 0, MemorySegment.ofArray(message).asSlice(from, length));
        }
    }

    @Override
    public void announceExit(String how) {
        send(Frame.EXITING, 0, 0, encode(how));
    }

    @Override
    public void sayBye() {
        send(Frame.BYE, 0, 0, EMPTY);
    }

    @Override
    public void mute() {
        muted = true;
        backlog.clear();
    }

    @Override
    public void dismiss(String why, boolean evicts) {
        endpoint.abandonBulk();
        LingeringClose close = new LingeringClose(progress, endpoint, encode(why), evicts);
        if (close.step() != Task.Step.DONE) {
            progress.schedule(close);
        }
    }

    @Override
    public void close() {
        endpoint.close();
    }

    @Override
    public int poll() {
        return endpoint.poll(decoder);
    }

    @Override
    public boolean isQuiet() {
        return endpoint.isQuiet() && backlog.isEmpty();
    }

    @Override
    public boolean hasBacklog() {
        return !backlog.isEmpty();
    }

    @Override
    public boolean sendBacklog() {
        int written = 0;
        for (; written < FRAMES_PER_STEP && !backlog.isEmpty(); written++) {
            Queued frame = backlog.getFirst();
            if (!write(frame.head, frame.context, frame.value, frame.payload, 0, (int) frame.payload.byteSize())) {
                break;
            }
            backlog.removeFirst();
        }
        return written > 0;
    }

    @Override
    public boolean flush() {
        return muted || endpoint.flush();
    }

    @Override
    public void armWakeUp(boolean wantsRoom) {
        endpoint.armWakeUp(wantsRoom);
    }

    @Override
    public void disarmWakeUp() {
        endpoint.disarmWakeUp();
    }

    @Override
    public long verbsSent() {
        return countedFrames;
    }

    @Override
    public long verbsReceived() {
        return decoder.countedFrames;
    }
}
