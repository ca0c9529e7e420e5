package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Claim;
import io.rankwire.internal.memory.Region;
import io.rankwire.internal.transport.Link;
import io.rankwire.internal.type.Datatype;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A small blocking collective that is one round of {@link Notes}, all with the same code and value. The frames are those
 * that an ordinary {@link Collective} would send, so other members may run that, and this rank can go on with it midway.
 */
public abstract class DirectCollective extends DirectWait implements Claim.Owner {
    private final int code;
    private final long value;

    private MemorySegment payload = Frame.EMPTY;
    private long number;
    private @Nullable Notes notes;

    protected DirectCollective(Communicator group, int code, long value) {
        super(group);
        this.code = code;
        this.value = value;
    }

    /** Computes the result from the members' payloads, into this rank's own. */
    protected abstract void finish(MemorySegment[] payloads, MemorySegment own);

    /** Returns the same collective in its ordinary form. */
    protected abstract Collective ordinary();

    protected abstract String kind();

    protected abstract Datatype dtype();

    /** Runs the collective to its end, one way or the other. */
    public void run() {
        run(null);
    }

    /** Runs it with notes that carry a steady tensor, which then takes the result. */
    protected final void runOn(Region tensor) {
        Claim claim = tensor.storage().claim(this, tensor.offset(), tensor.end(), true, true, true);
        payload = tensor.memory();
        run(claim);
    }

    private void run(@Nullable Claim claim) {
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
    final boolean resume() {
        if (!group.collectives.areIdle()) {
            return false;
        }
        if (notes == null) {
            tell();
        }
        return true;
    }

    @Override
    final boolean areOthersQuiet() {
        return engine.sockets > 0 ? isEngineIdle() && group.collectives.areIdle() : super.areOthersQuiet();
    }

    @Override
    final Outlook look() {
        Notes round = Objects.requireNonNull(notes);
        if (engine.sockets > 0) {
            return advance(round);
        }
        for (int missing = round.missing(group.size()); missing != 0; missing &= missing - 1) {
            if (take(round, Integer.numberOfTrailingZeros(missing)) == Link.Peek.OTHER) {
                return Outlook.UNUSUAL;
            }
        }
        if (round.missing(group.size()) != 0) {
            return Outlook.NOT_YET;
        }
        return conclude(round) ? Outlook.DONE : Outlook.UNUSUAL;
    }

    /** A socket cannot be looked into, so the engine reads the links and files the notes. */
    private Outlook advance(Notes round) {
        engine.advanceForCaller();
        if (round.missing(group.size()) != 0) {
            return Outlook.NOT_YET;
        }
        return group.collectives.areIdle() && conclude(round) ? Outlook.DONE : Outlook.UNUSUAL;
    }

    private Link.Peek take(Notes round, int member) {
        Peer peer = engine.peers[group.worldRank(member)];
        int bytes = (int) payload.byteSize();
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
        notes = engine.notes.tellInPlace(group, head(group.rank()), value, payload);
    }

    private boolean conclude(Notes round) {
        int bytes = (int) payload.byteSize();
        if (!round.areAll(group.size(), code, value, bytes)) {
            return false;
        }
        finish(round.payloads(), payload);
        engine.notes.recycle(round);
        engine.history.addCollective(kind(), dtype(), bytes);
        return true;
    }
}
