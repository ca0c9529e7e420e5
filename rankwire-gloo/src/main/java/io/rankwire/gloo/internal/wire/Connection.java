package io.rankwire.gloo.internal.wire;

import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A socket to one peer for one group, from before it is connected to its end. Frames queue until there is room for them. */
final class Connection implements Endpoint.Receiver {
    /** PyTorch fails to make a group if a member's socket ends before it has looked at it. */
    private static final long MIN_LIFE_NANOS = 1_000_000_000;

    /** A socket that is closed with bytes unread loses those unsent, so the peer gets this long to close first. */
    private static final long MAX_LINGER_NANOS = 10_000_000_000L;

    private static final String CLOSED = "closed its connection: it has left the group, exited, died or timed out";

    private record Socket(SocketChannel channel, SelectionKey key, FrameReader in, FrameWriter out) {}

    final GlooChannel.Route route;
    final Uplink uplink;
    final Downlink downlink;

    final Audit audit;

    /** Whether its poller has it among those that need attention. */
    boolean isDue;

    private final GlooChannel owner;
    private final int member;
    private final ArrayDeque<Header> backlog = new ArrayDeque<>();
    private @Nullable Socket socket;
    private @Nullable String end;
    private boolean heard;
    private boolean leaving;
    private boolean shut;

    /** When it was connected, or else shut. */
    private long sinceNanos;

    /** The member is the peer's rank in the group. */
    Connection(GlooChannel owner, GlooChannel.Route route, Audit audit, int member) {
        this.owner = owner;
        this.route = route;
        this.audit = audit;
        this.member = member;
        this.uplink = new Uplink(owner, this);
        this.downlink = new Downlink(owner, this);
    }

    void connect(SocketChannel channel, EventSelector selector, int bufferBytes) {
        try {
            SelectionKey key = selector.watch(channel, null);
            socket = new Socket(
                    channel, key, new FrameReader(channel, bufferBytes), new FrameWriter(channel, bufferBytes));
            sinceNanos = RunningClock.nanoTime();
            owner.poller.add(this);
        } catch (IOException | OutOfMemoryError e) {
            EventSelector.hangUp(channel);
            end("could not be connected: " + e);
        }
    }

    void register(Selector selector) throws IOException {
        Objects.requireNonNull(socket).channel.register(selector, SelectionKey.OP_READ, this);
    }

    /** Returns whether it needs no attention until something arrives, and then is no longer due. */
    boolean leaveIfSettled() {
        isDue = socket != null && (leaving || uplink.hasNews() || wantsRoom(socket));
        if (!isDue) {
            armWakeUp();
        }
        return !isDue;
    }

    private boolean wantsRoom(Socket open) {
        return open.out.hasBacklog() || !backlog.isEmpty();
    }

    boolean isPending() {
        return socket == null && end == null;
    }

    /** Returns how it ended, if it has, as the end of a sentence that starts with the peer's name. */
    @Nullable
    String end() {
        return end;
    }

    void end(String how) {
        if (end == null) {
            end = how;
            owner.onEnded(this);
        }
        backlog.clear();
        if (socket != null) {
            EventSelector.hangUp(socket.channel);
            socket.in.close();
            socket.out.close();
            socket = null;
        }
    }

    void write(Header header) {
        if (end == null && !shut && (socket == null || !backlog.isEmpty() || !socket.out.write(header))) {
            backlog.addLast(header);
        }
    }

    /** Returns how many bytes it took. The message's own announcement may be in the backlog, so that goes first. */
    long writeData(Header header, MemorySegment source, long offset, long available) {
        if (socket == null || !(socket.out.isMidData() || drainBacklog(socket.out))) {
            return 0;
        }
        return socket.out.writeData(header, source, offset, available);
    }

    boolean isMidData() {
        return socket != null && socket.out.isMidData();
    }

    private boolean drainBacklog(FrameWriter out) {
        while (!backlog.isEmpty() && out.write(backlog.getFirst())) {
            backlog.removeFirst();
        }
        return backlog.isEmpty();
    }

    /** Returns false if something is left to write, or to tell the engine. */
    boolean flush() {
        if (socket == null) {
            return true;
        }
        // The next poll may clear a send, whose bytes can then share a write with its announcement.
        if (uplink.hasNews()) {
            return false;
        }
        boolean drained = drainBacklog(socket.out);
        return socket.out.flush() && drained;
    }

    /** Returns whether anything moved. */
    boolean poll() {
        if (socket == null) {
            return false;
        }
        int read = socket.in.poll(this);
        if (read == Endpoint.ENDED) {
            end(CLOSED);
            return true;
        }
        boolean news = uplink.hasNews();
        uplink.report();
        if (leaving) {
            wrapUp();
        }
        return read > 0 || news;
    }

    /** Ends it once all that was sent has been taken, and all that was asked for has come. */
    void leave() {
        leaving = true;
    }

    /** Until then, unwanted messages are taken, because the peer may send them before it receives what this rank has sent. */
    boolean isOnlyWaitingToEnd() {
        return leaving && uplink.isIdle();
    }

    private void wrapUp() {
        long elapsedNanos = RunningClock.nanoTime() - sinceNanos;
        if (shut) {
            if (elapsedNanos > MAX_LINGER_NANOS) {
                end("was left by this rank");
            }
        } else if (uplink.isIdle() && downlink.isIdle() && flush() && (heard || elapsedNanos > MIN_LIFE_NANOS)) {
            shut = true;
            sinceNanos += elapsedNanos;
            try {
                Objects.requireNonNull(socket).channel.shutdownOutput();
            } catch (IOException e) {
                end(CLOSED);
            }
        }
    }

    void armWakeUp() {
        if (socket != null) {

            socket.key.interestOps(SelectionKey.OP_READ | (wantsRoom(socket) ? SelectionKey.OP_WRITE : 0));
        }
    }

    @Override
    public void onFrame(long opcode, long slot, long bytes, MemorySegment buffer, long offset, int length) {
        heard = true;
        if (opcode != Header.DATA) {
            audit.onAnnounced(member, slot, opcode == Header.SEND_READY);
        }
        switch ((int) opcode) {
            case Header.SEND_READY -> downlink.onSendReady(slot, bytes);
            case Header.RECV_READY -> uplink.onReceiveReady(slot, bytes);
            default -> downlink.onData(slot, bytes);
        }
    }

    @Override
    public void onBulk(long slot, MemorySegment buffer, long offset, int length) {
        downlink.onBytes(buffer, offset, length);
    }

    @Override
    public @Nullable ByteBuffer bulkTarget(long slot, int length) {
        return downlink.target(length);
    }

    @Override
    public void onBulkPlaced(long slot, int length) {
        downlink.onPlaced(length);
    }
}
