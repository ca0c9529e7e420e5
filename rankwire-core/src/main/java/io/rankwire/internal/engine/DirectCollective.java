package io.rankwire.internal.engine;

import io.rankwire.DType;
import io.rankwire.internal.memory.Claim;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.transport.Link;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A small blocking collective that is one round of {@link Notes}, all with the same code and value. The frames are those
 * that an ordinary {@link Collective} would send, so other members may run that, and this rank can go on with it midway.
 */
public abstract class DirectCollective extends DirectWait implements Claim.Owner {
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
        Claim claim =
                tensor == null ? null : tensor.storage().claim(this, tensor.offset(), tensor.end(), true, true, true);
        Collective ordinary = null;
        try {
            engine.enter();
            ordinary = awaitAndUnlock() ? null : ordinary();
        } finally {
            if (ordinary == null && claim != null) {
                claim.markSeen();
                claim.release();
            }
        }
        if (ordinary != null) {
            ordinary.resume(claim, number, notes);
            ordinary.finish();
        }
    }

    /** Within moments the call ends, or an ordinary collective takes the claim over. The caller then looks again. */
    @Override
    @SuppressWarnings("ThreadPriorityCheck")
    public final void awaitRelease() {
        Thread.yield();
    }

    @Override
    public final void detach() {
        throw new IllegalStateException(describe() + " does not only read its tensor");
    }

    @Override
    public final String describe() {
        return ordinary().describe();
    }

    @Override
    final boolean awaits(Peer peer) {
        int member = group.rankOf(peer.rank);
        return member >= 0 && member != group.rank() && (notes == null || !notes.has(member));
    }

    @Override
    final Outlook look() {
        boolean quiet = engine.hasSockets ? isEngineIdle() : isEngineQuiet();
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
        if (engine.hasSockets) {
            return quiet ? advance(round) : Outlook.UNUSUAL;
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

    /** A socket cannot be looked into, so the engine reads the links and files the notes. */
    private Outlook advance(Notes round) {
        engine.advanceForCaller();
        if (round.heard != (1 << group.size()) - 1) {
            return Outlook.NOT_YET;
        }
        return group.collectives.areIdle() && conclude(round) ? Outlook.DONE : Outlook.UNUSUAL;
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

    /** Takes the collective's number and sends its notes. */
    private void tell() {
        number = group.collectives.nextNumber();
        MemorySegment memory =
                tensor == null ? Frame.EMPTY : tensor.storage().block().memory();
        notes = engine.notes.tell(
                group, head(group.rank()), value, memory, tensor == null ? 0 : tensor.offset(), bytes, true);
    }

    private boolean conclude(Notes round) {
        if (!round.areAll(group.size(), code, value, bytes)) {
            return false;
        }
        if (tensor != null) {
            finish(round.payloads(), tensor.storage().block().memory(), tensor.offset());
        }
        engine.notes.recycle(round);
        engine.history.addCollective(kind(), tensor == null ? DType.UINT8 : tensor.dtype(), bytes);
        return true;
    }
}
