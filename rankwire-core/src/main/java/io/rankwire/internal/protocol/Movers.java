package io.rankwire.internal.protocol;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.progress.ProgressEngine;
import java.nio.ByteBuffer;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Holds a rank's {@link Mover}, which is one that was installed or else that of the first GPU that the rank uses. */
public final class Movers {
    private static final long CLOSE_NANOS = 5_000_000_000L;

    private final ProgressEngine progress;
    private final int rank;
    private final Channel[] channels;
    private @Nullable Mover mover;
    private boolean runsCollectives;
    private int peersGone;

    public Movers(ProgressEngine progress, int rank, Channel[] channels) {
        this.progress = progress;
        this.rank = rank;
        this.channels = channels;
    }

    /** Takes the lock to install a mover that runs collectives too, unless the rank has one already. */
    public void install(Function<Mover.Host, Mover> factory) {
        progress.run(() -> {
            if (mover == null) {
                mover = factory.apply(new Host());
                runsCollectives = true;
            }
        });
    }

    public boolean runsCollectives() {
        return runsCollectives;
    }

    public Mover of(Place place) {
        mover = mover != null ? mover : place.memory().gpu().mover(new Host());
        return mover;
    }

    void onMemo(int peer, ByteBuffer memo) {
        if (mover != null) {
            mover.onMemo(peer, memo);
        }
    }

    void onGone(int peer) {
        peersGone++;
        Mover used = mover;
        if (used == null) {
            return;
        }
        used.onGone(peer);
        if (peersGone == channels.length) {
            long endNanos = progress.nowNanos() + CLOSE_NANOS;
            progress.when(() -> used.close() || progress.nowNanos() - endNanos > 0, () -> {});
        }
    }

    /** Its callers may or may not hold the engine's lock, so it never takes that on their threads. */
    private final class Host implements Mover.Host {
        @SuppressWarnings("ArrayRecordComponent")
        private record Memo(int peer, byte[] bytes) {}

        private final Queue<Memo> memos = new ConcurrentLinkedQueue<>();

        @Override
        public int rank() {
            return rank;
        }

        @Override
        public int size() {
            return channels.length;
        }

        @Override
        public long timeoutNanos() {
            return progress.timeoutNanos;
        }

        @Override
        public boolean sharesMemory(int peer) {
            return channels[peer].peerHeap() != null;
        }

        @Override
        public void tell(int peer, byte[] memo) {
            memos.add(new Memo(peer, memo));
            Thread.ofVirtual().name("rankwire-device-memo").start(() -> progress.run(this::deliver));
        }

        private void deliver() {
            for (Memo memo = memos.poll(); memo != null; memo = memos.poll()) {
                channels[memo.peer].sendMemo(memo.bytes);
            }
        }

        @Override
        public void warn(String message) {
            Warnings.log(progress.who() + ": " + message);
        }
    }
}
