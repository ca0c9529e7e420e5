package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Files {@link Notes} by group, collective and round until all are here. A note's head word is {@code kind:8 member:3
 * round:1 code:20 collective:32}. One bit tells rounds apart, since nobody is more than a round ahead.
 */
final class NoteBoard {
    private static final int MEMBER_SHIFT = 8;
    private static final int ROUND_SHIFT = 11;
    private static final int CODE_SHIFT = 12;
    private static final int MAX_SPARES = 4;

    private final Engine engine;
    private final MatchTable<Notes> open = new MatchTable<>();
    private @Nullable Notes spare;
    private int spares;

    NoteBoard(Engine engine) {
        this.engine = engine;
    }

    static long head(int tag, int round, int member, int code) {
        return Frame.head(Frame.NOTE, tag)
                | member << MEMBER_SHIFT
                | (round & 1) << ROUND_SHIFT
                | (long) code << CODE_SHIFT;
    }

    /** Sends this rank's note to the other members, and returns its round, which has a copy of the payload. */
    Notes tell(Communicator group, long head, long value, MemorySegment payload) {
        return join(send(group, head, value, payload), head, value, payload);
    }

    /** Like {@link #tell}, but each member's note, this rank's included, has a payload of its own. */
    Notes deal(Communicator group, long head, long value, IntFunction<MemorySegment> payloads) {
        long context = Context.collectivesOf(group.context.id);
        for (int member = 0; member < group.size(); member++) {
            sendTo(group, member, head, context, value, payloads.apply(member));
        }
        return join(roundOf(head, context), head, value, payloads.apply(group.rank()));
    }

    private Notes send(Communicator group, long head, long value, MemorySegment payload) {
        long context = Context.collectivesOf(group.context.id);
        for (int member = 0; member < group.size(); member++) {
            sendTo(group, member, head, context, value, payload);
        }
        return roundOf(head, context);
    }

    private void sendTo(Communicator group, int member, long head, long context, long value, MemorySegment payload) {
        Peer peer = engine.peers[group.worldRank(member)];
        if (member != group.rank() && !group.hasLeft(peer)) {
            peer.outbox.note(head, context, value, payload);
        }
    }

    /** Adds this rank's own note. If its payload cannot be read, the round is left for {@link #discardAll}. */
    private static Notes join(Notes round, long head, long value, MemorySegment payload) {
        store(round, head, value, payload, 0, (int) payload.byteSize());
        round.joined = true;
        return round;
    }

    private static int member(long head) {
        return (int) head >> MEMBER_SHIFT & (Notes.MAX_MEMBERS - 1);
    }

    private static int code(long head) {
        return (int) head >>> CODE_SHIFT;
    }

    /** Returns the round to which a new note belongs, and files that if it is the first. */
    private Notes roundOf(long head, long context) {
        int round = (int) head >> ROUND_SHIFT & 1;
        Notes notes = open.oldest(context, round, Frame.tag(head));
        if (notes == null) {
            notes = fresh();
            notes.entry = open.add(context, round, Frame.tag(head), notes);
        } else if (notes.has(member(head))) {
            throw new ProtocolViolation("a second note from rank " + member(head) + " in one round");
        }
        return notes;
    }

    private static void store(Notes round, long head, long value, MemorySegment buffer, long offset, int length) {
        Bytes.copy(buffer, offset, round.admit(member(head), code(head), value, length), 0, length);
    }

    void onNote(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        if (!engine.groups.refuses(context)) {
            Notes round = roundOf(head, context);
            store(round, head, value, buffer, offset, length);
            if (round.waiter != null) {
                round.waiter.onNote();
            }
        }
    }

    private Notes fresh() {
        Notes notes = spare;
        if (notes == null) {
            return new Notes();
        }
        spare = notes.other;
        spares--;
        return notes;
    }

    /** Lets no further note into a round. */
    void takeDown(Notes notes) {
        MatchTable.Entry<Notes> entry = notes.entry;
        if (entry != null) {
            open.remove(entry);
            notes.entry = null;
        }
        notes.waiter = null;
    }

    void recycle(Notes notes) {
        takeDown(notes);
        notes.clear();
        if (spares < MAX_SPARES && !engine.groups.world.closed) {
            notes.other = spare;
            spare = notes;
            spares++;
        } else {
            notes.freeRoom();
        }
    }

    /** Drops the notes for collectives that this rank will never call, because their groups are closed, and the spares. */
    void discardAll(LongPredicate contexts) {
        List<Notes> all = new ArrayList<>();
        open.forEach(all::add);
        for (Notes notes : all) {
            if (!notes.joined && notes.entry != null && contexts.test(notes.entry.context)) {
                recycle(notes);
            }
        }
        while (spare != null) {
            fresh().freeRoom();
        }
    }
}
