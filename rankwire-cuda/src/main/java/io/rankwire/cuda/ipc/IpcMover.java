package io.rankwire.cuda.ipc;

import io.rankwire.cuda.memory.Allocation;
import io.rankwire.internal.device.Move;
import io.rankwire.internal.device.Mover;
import io.rankwire.internal.device.Place;
import io.rankwire.internal.device.Plan;
import io.rankwire.internal.os.Host;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Within a host, the receiver maps the sender's memory and copies it in one go. Every ticket that a sender gives out holds
 * its memory until the receiver has unmapped that and says so in a memo: {@code kind:1 serial:8 tickets:4}.
 */
public final class IpcMover implements Mover {
    // The kinds of its memos. NCCL's have lower numbers.
    public static final byte UNMAPPED = 2;

    /** The sender cannot take part in what the receiver has proposed, and asks for CUDA IPC from now on. It has no body. */
    public static final byte DECLINED = 3;

    /** Mapping is dear, and a smaller message is staged in a single chunk. */
    private static final long MIN_BYTES = 256 << 10;

    /** The time that a peer has to unmap after its link has closed. */
    private static final long UNMAP_SECONDS = 2;

    private record Loan(int peer, long serial) {}

    private record Held(Allocation memory, int tickets) {}

    private final Host host;
    private final Mappings mappings;
    private final Map<Loan, Held> lent = new HashMap<>();
    private boolean warned;

    public IpcMover(Host host) {
        this.host = host;
        this.mappings = new Mappings(host);
    }

    @Override
    public @Nullable Move receive(int peer, Place target, long bytes) {
        return bytes >= MIN_BYTES && host.sharesMemory(peer) && mappings.canReach(peer)
                ? new Pull(mappings, peer, target, bytes)
                : null;
    }

    @Override
    public @Nullable Move send(int peer, Place source, long bytes, ByteBuffer proposal) {
        if (proposal.hasRemaining()) {
            host.tell(peer, new byte[] {DECLINED});
            return null;
        }
        return ((Allocation) source.memory()).isUsable() ? new Lend(this, peer, source, bytes, mappings.thread) : null;
    }

    /** Gives out a ticket for pooled memory. */
    Ticket lend(int peer, Place source) {
        Allocation memory = (Allocation) source.memory();
        Ticket ticket = Ticket.of(memory, source.offset());
        memory.hold();
        lent.merge(new Loan(peer, memory.serial), new Held(memory, 1), (old, _) -> new Held(memory, old.tickets + 1));
        return ticket;
    }

    void onCannotLend(String reason) {
        if (!warned) {
            warned = true;
            host.warn("a tensor that CUDA IPC cannot move passes through the host, which is slower, and others may: "
                    + reason);
        }
    }

    @Override
    public @Nullable Move collective(Plan plan) {
        return null;
    }

    @Override
    public void onMemo(int peer, ByteBuffer memo) {
        if (memo.get() != UNMAPPED) {
            return;
        }
        Loan loan = new Loan(peer, memo.getLong());
        Held held = lent.remove(loan);
        if (held != null) {
            int returned = Math.clamp(memo.getInt(), 0, held.tickets);
            held.memory.letGo(returned);
            if (returned < held.tickets) {
                lent.put(loan, new Held(held.memory, held.tickets - returned));
            }
        }
    }

    @Override
    public void onGone(int peer) {
        mappings.onGone(peer);
        for (Loan loan : List.copyOf(lent.keySet())) {
            Held held = loan.peer == peer ? lent.remove(loan) : null;
            if (held != null) {
                CompletableFuture.delayedExecutor(UNMAP_SECONDS, TimeUnit.SECONDS)
                        .execute(() -> held.memory.letGo(held.tickets));
            }
        }
    }

    @Override
    public boolean close() {
        return mappings.close();
    }
}
