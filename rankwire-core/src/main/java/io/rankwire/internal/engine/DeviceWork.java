package io.rankwire.internal.engine;

import io.rankwire.internal.device.Gpu;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.diagnose.Warnings;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An engine's dealings with GPUs: it polls for work that they have finished, and holds the rank's {@link Mover}. Nothing
 * prompts the engine when a GPU is done, so for a while after each change this keeps the engine's driver from sleeping.
 */
public final class DeviceWork {
    private static final long BUSY_NANOS = 20_000_000;

    /** Between two claims to have worked, the driver yields. */
    private static final long CLAIM_EVERY_NANOS = 25_000;

    private static final long CLOSE_NANOS = 5_000_000_000L;

    private record Awaited(BooleanSupplier condition, Runnable action) {}

    private final Engine engine;
    private final ArrayDeque<Awaited> awaited = new ArrayDeque<>(0);
    private @Nullable Mover mover;
    private boolean offloadsCollectives;
    private boolean scheduled;
    private boolean progressed;
    private long changedNanos;
    private long claimedNanos;

    DeviceWork(Engine engine) {
        this.engine = engine;
    }

    /** Gives an engine a mover that runs collectives too, before its first call. All ranks of the world must. */
    public static void install(Engine engine, Function<Mover.Host, Mover> factory) {
        DeviceWork work = engine.devices;
        engine.lock();
        try {
            work.mover = factory.apply(work.new Host());
            work.offloadsCollectives = true;
        } finally {
            engine.unlock();
        }
    }

    boolean offloadsCollectives() {
        return offloadsCollectives;
    }

    Mover mover(Gpu gpu) {
        mover = mover != null ? mover : gpu.mover(new Host());
        return mover;
    }

    /** Runs an action now if a condition holds, or else once it does. It must come to hold when the engine stops. */
    void when(BooleanSupplier condition, Runnable action) {
        if (condition.getAsBoolean()) {
            action.run();
            return;
        }
        awaited.addLast(new Awaited(condition, action));
        changedNanos = engine.clock.getAsLong();
        if (!scheduled) {
            scheduled = true;
            engine.schedule(this::poll);
        }
    }

    /** Reports that a condition has done some work, although it does not hold yet. */
    void noteProgress() {
        progressed = true;
    }

    private void runDue() {
        for (int left = awaited.size(); left > 0 && !awaited.isEmpty(); left--) {
            Awaited next = awaited.removeFirst();
            if (next.condition.getAsBoolean()) {
                progressed = true;
                next.action.run();
            } else {
                awaited.addLast(next);
            }
        }
    }

    private Task.Step poll() {
        try {
            runDue();
        } catch (RuntimeException | Error e) {
            // The engine breaks down, and still has to see the rest to its end.
            engine.schedule(this::poll);
            throw e;
        }
        if (awaited.isEmpty()) {
            scheduled = false;
            return Task.Step.DONE;
        }
        long nowNanos = engine.clock.getAsLong();
        if (progressed) {
            progressed = false;
            changedNanos = nowNanos;
        } else if (nowNanos - changedNanos > BUSY_NANOS || nowNanos - claimedNanos < CLAIM_EVERY_NANOS) {
            return Task.Step.STALLED;
        }
        claimedNanos = nowNanos;
        // WORKED would keep this at the head of the queue, and starve the other tasks.
        engine.schedule(this::poll);
        return Task.Step.DONE;
    }

    void onMemo(Peer peer, ByteBuffer memo) {
        if (mover != null) {
            mover.onMemo(peer.rank, memo);
        }
    }

    void onGone(Peer peer) {
        Mover used = mover;
        if (used == null) {
            return;
        }
        used.onGone(peer.rank);
        if (Arrays.stream(engine.peers).allMatch(each -> each.gone)) {
            long endNanos = engine.clock.getAsLong() + CLOSE_NANOS;
            when(() -> used.close() || engine.clock.getAsLong() - endNanos > 0, () -> {});
        }
    }

    /** A stopping engine waits for its mover while it holds its lock, so the mover's threads must never need that. */
    private final class Host implements Mover.Host {
        private record Memo(int peer, MemorySegment bytes) {}

        private final Queue<Memo> memos = new ConcurrentLinkedQueue<>();

        @Override
        public int rank() {
            return engine.rank;
        }

        @Override
        public int size() {
            return engine.peers.length;
        }

        @Override
        public long timeoutNanos() {
            return engine.limits.timeoutNanos();
        }

        @Override
        public boolean sharesMemory(int peer) {
            return engine.peers[peer].link.peerHeap() != null;
        }

        @Override
        public void tell(int peer, byte[] memo) {
            memos.add(new Memo(peer, MemorySegment.ofArray(memo)));
            Thread.ofVirtual().name("rankwire-device-memo").start(this::deliver);
        }

        private void deliver() {
            engine.lock();
            try {
                for (Memo memo = memos.poll(); memo != null; memo = memos.poll()) {
                    engine.peers[memo.peer].outbox.move(Frame.MOVE_MEMO, 0, memo.bytes);
                }
            } finally {
                engine.unlock();
            }
        }

        @Override
        public void warn(String message) {
            Warnings.log("rank " + engine.rank + ": " + message);
        }
    }
}
