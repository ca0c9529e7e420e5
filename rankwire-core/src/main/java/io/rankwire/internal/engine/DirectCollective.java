package io.rankwire.internal.engine;

import io.rankwire.DType;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.transport.Link;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A small blocking collective that is one round of {@link Notes}, all with the same code and value. The frames are those
 * that an ordinary {@link Collective} would send, so other members may run that, and this rank can go on with it midway.
 */
public abstract class DirectCollective extends DirectWait {
    private final @Nullable Region tensor;
    private final int code;
    private final long value;
    private final int bytes;

    private long number;
    private @Nullable Notes notes;

    /** Prepares a collective whose notes carry a tensor, which then takes the result, or nothing. It must be steady. */
    protected DirectCollective(Communicator group, @Nullable Region tensor, int code, long value) {
        super(group);
        this.tensor = tensor;
        this.code = code;
        this.value = value;
        this.bytes = tensor == null ? 0 : (int) tensor.bytes();
    }

    /** Computes the result from the members' payloads. */
    protected abstract void finish(MemorySegment[] payloads, MemorySegment memory, long offset);

    /** Returns the same collective in its ordinary form. */
    protected abstract Collective ordinary();

    protected abstract String kind();

    /** Runs the collective to its end, one way or the other. */
    public final void run() {
        engine.enter();
        if (!awaitAndUnlock()) {
            Collective ordinary = ordinary();
            ordinary.resume(number, notes);
            ordinary.begin().finish();
        }
    }

    @Override
    final boolean awaits(Peer peer) {
        int member = group.rankOf(peer.rank);
        return member >= 0 && member != group.rank() && (notes == null || !notes.has(member));
    }

    @Override
    final Outlook look() {
        boolean quiet = isEngineQuiet();
        if (!group.collectives.areIdle()) {
            return Outlook.UNUSUAL;
        }
        if (notes == null && quiet) {
            tell();
        }
        Notes round = notes;
        if (round == null) {
            return Outlook.UNUSUAL;
        }
        boolean complete = true;
        for (int member = 0; member < group.size(); member++) {
            if (!round.has(member)) {
                Link.Peek next = take(round, member);
                complete &= next == Link.Peek.SAME;
                quiet &= next != Link.Peek.OTHER;
            }
        }
        if (complete) {
            return conclude(round) ? Outlook.DONE : Outlook.UNUSUAL;
        }
        return quiet ? Outlook.NOT_YET : Outlook.UNUSUAL;
    }

    private Link.Peek take(Notes round, int member) {
        Peer peer = engine.peers[group.worldRank(member)];
        Link.Peek next = peer.peek(head(member), context(), value, bytes);
        if (next == Link.Peek.SAME) {
            peer.take(round.admit(member, code, value, bytes), 0, bytes);
            peer.inbox.bytesReceived += bytes;
        }
        return next;
    }

    private long context() {
        return Context.collectivesOf(group.context.id);
    }

    private long head(int member) {
        return NoteBoard.head(Collective.tagOf(number), 0, member, code);
    }

    /** Takes the collective's number and sends its notes, unless the tensor is in use. */
    private void tell() {
        if (!lockTensor()) {
            return;
        }
        try {
            number = group.collectives.nextNumber();
            MemorySegment memory =
                    tensor == null ? Frame.EMPTY : tensor.storage().block().memory();
            notes = engine.notes.tell(
                    group, head(group.rank()), value, memory, tensor == null ? 0 : tensor.offset(), bytes);
        } finally {
            unlockTensor();
        }
    }

    private boolean conclude(Notes round) {
        if (!round.areAll(group.size(), code, value, bytes) || !lockTensor()) {
            return false;
        }
        try {
            if (tensor != null) {
                finish(round.payloads(), tensor.storage().block().memory(), tensor.offset());
            }
        } finally {
            unlockTensor();
        }
        engine.notes.recycle(round);
        engine.history.addCollective(kind(), tensor == null ? DType.UINT8 : tensor.dtype(), bytes);
        return true;
    }

    private boolean lockTensor() {
        return tensor == null || tensor.storage().lockIfWritable(tensor.offset(), tensor.end());
    }

    private void unlockTensor() {
        if (tensor != null) {
            tensor.storage().unlock();
        }
    }
}
