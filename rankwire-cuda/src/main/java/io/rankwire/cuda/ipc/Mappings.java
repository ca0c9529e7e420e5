package io.rankwire.cuda.ipc;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.CudaGpu;
import io.rankwire.internal.device.DeviceFault;
import io.rankwire.internal.device.Mover;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The peers' memory that a rank has mapped. Mapping and unmapping may wait for the device, so a thread does them, in order.
 * A mapping lasts until it has gone unused for a second.
 */
final class Mappings {
    private static final long LINGER_NANOS = 1_000_000_000;

    private record Key(int peer, long serial, CudaGpu gpu) {}

    /** Guarded by the monitor of its {@link Mappings}. */
    static final class Mapping {
        final CompletableFuture<Long> base;
        private final Key key;
        private final boolean local;
        private int users;
        private int tickets;
        private long usedNanos;

        private Mapping(Key key, Ticket ticket, CompletableFuture<Long> base) {
            this.key = key;
            this.local = ticket.isLocal();
            this.base = base;
        }
    }

    final ScheduledThreadPoolExecutor thread;

    private final Mover.Host host;
    private final Map<Key, Mapping> open = new HashMap<>();
    private final BitSet unreachable = new BitSet();

    @SuppressWarnings("FutureReturnValueIgnored")
    Mappings(Mover.Host host) {
        this.host = host;
        this.thread = new ScheduledThreadPoolExecutor(
                1,
                Thread.ofPlatform().name("rankwire-ipc-" + host.rank()).daemon().factory());
        thread.scheduleWithFixedDelay(this::sweep, LINGER_NANOS, LINGER_NANOS / 2, TimeUnit.NANOSECONDS);
    }

    synchronized boolean canReach(int peer) {
        return !unreachable.get(peer);
    }

    synchronized Mapping use(int peer, Ticket ticket, CudaGpu gpu) {
        Mapping mapping = open.computeIfAbsent(
                new Key(peer, ticket.serial(), gpu),
                key -> new Mapping(
                        key,
                        ticket,
                        ticket.isLocal()
                                ? CompletableFuture.completedFuture(ticket.base())
                                : CompletableFuture.supplyAsync(() -> map(key, ticket), thread)));
        mapping.users++;
        mapping.tickets++;
        return mapping;
    }

    private long map(Key key, Ticket ticket) {
        try (Arena arena = Arena.ofConfined()) {
            return key.gpu.context.get(
                    Driver.IPC_OPEN,
                    arena.allocateFrom(JAVA_BYTE, ticket.handle()),
                    Driver.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
        } catch (DeviceFault e) {
            if (giveUpOn(key.peer)) {
                host.warn("tensors from the GPU of rank " + key.peer + " will pass through the host, because "
                        + e.getMessage());
            }
            throw e;
        }
    }

    private synchronized boolean giveUpOn(int peer) {
        boolean news = canReach(peer);
        unreachable.set(peer);
        return news;
    }

    /** Ends a use, and returns what the move must wait for before the sender may go on. */
    synchronized CompletableFuture<?> leave(Mapping mapping) {
        mapping.usedNanos = System.nanoTime();
        return --mapping.users > 0 || canReach(mapping.key.peer) ? mapping.base : drop(mapping);
    }

    private synchronized void sweep() {
        long nowNanos = System.nanoTime();
        for (Mapping mapping : List.copyOf(open.values())) {
            if (mapping.users == 0 && (!canReach(mapping.key.peer) || nowNanos - mapping.usedNanos > LINGER_NANOS)) {
                var _ = drop(mapping);
            }
        }
    }

    private CompletableFuture<?> drop(Mapping mapping) {
        open.remove(mapping.key);
        byte[] memo = ByteBuffer.allocate(1 + Long.BYTES + Integer.BYTES)
                .put(IpcMover.UNMAPPED)
                .putLong(mapping.key.serial)
                .putInt(mapping.tickets)
                .array();
        return CompletableFuture.runAsync(
                () -> {
                    if (!mapping.local && !mapping.base.isCompletedExceptionally()) {
                        mapping.key.gpu.context.attempt(Driver.IPC_CLOSE, mapping.base.join());
                    }
                    host.tell(mapping.key.peer, memo);
                },
                thread);
    }

    synchronized void onGone(int peer) {
        unreachable.set(peer);
        sweep();
    }

    synchronized boolean close() {
        if (open.isEmpty()) {
            thread.shutdown();
        }
        return thread.isTerminated();
    }
}
