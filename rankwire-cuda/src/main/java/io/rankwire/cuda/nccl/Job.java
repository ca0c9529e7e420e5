package io.rankwire.cuda.nccl;

import io.rankwire.cuda.memory.Allocation;
import io.rankwire.internal.device.Move;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A move by NCCL, and its entry in the {@link Agenda}, whose lock guards it. Its ticket is {@code stamp:8 generation:8 gpu:8}. */
final class Job implements Move {
    enum Kind {
        SEND,
        RECEIVE,
        COLLECTIVE
    }

    /** Makes its NCCL calls. */
    interface Calls {
        void issue(long communicator, long stream);
    }

    enum State {
        PROPOSED,
        AGREED,
        RUNNING,
        OVER
    }

    final Kind kind;
    final Team team;
    final Calls calls;

    /** Held while it may be read, since a send that is taken back gives up pooled memory at once. */
    final Allocation source;

    long stamp;
    long generation;
    volatile State state = State.PROPOSED;

    @Nullable
    String failure;

    private final Agenda agenda;
    private final long gpu;

    Job(Agenda agenda, Kind kind, Team team, Allocation source, long gpu, Calls calls) {
        this.gpu = gpu;
        this.agenda = agenda;
        this.kind = kind;
        this.team = team;
        this.source = source;
        this.calls = calls;
    }

    boolean isCondemned() {
        return generation < team.generation;
    }

    @Override
    public byte[] ticket() {
        return ByteBuffer.allocate(3 * Long.BYTES)
                .putLong(stamp)
                .putLong(generation)
                .putLong(gpu)
                .array();
    }

    static long gpuOf(ByteBuffer ticket) {
        return ticket.getLong(2 * Long.BYTES);
    }

    @Override
    public boolean suits(List<ByteBuffer> tickets) {
        Set<Long> gpus = new HashSet<>(List.of(gpu));
        boolean apart = tickets.stream().allMatch(ticket -> gpus.add(gpuOf(ticket)));
        if (!apart) {
            agenda.onSharedGpu();
        }
        return apart;
    }

    @Override
    public void start(List<ByteBuffer> tickets) {
        long agreedStamp = stamp;
        long agreedGeneration = generation;
        for (ByteBuffer ticket : tickets) {
            agreedStamp = Math.max(agreedStamp, ticket.getLong());
            agreedGeneration = Math.max(agreedGeneration, ticket.getLong());
        }
        agenda.agree(this, agreedStamp, agreedGeneration);
    }

    @Override
    public void cancel() {
        agenda.cancel(this);
    }

    @Override
    public boolean isOver() {
        return state == State.OVER;
    }

    @Override
    public boolean hasLetGo() {
        return source.pooled || isOver();
    }

    @Override
    public @Nullable String failure() {
        return failure;
    }
}
