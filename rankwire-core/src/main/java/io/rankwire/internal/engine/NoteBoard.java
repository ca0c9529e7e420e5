package io.rankwire.internal.engine;

import io.rankwire.internal.memory.Bytes;
import io.rankwire.internal.transport.ProtocolViolation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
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
    private static final int MIN_BORROWED_BYTES = 4 << 10;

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

    /**
     * Sends this rank's note to the other members, and returns its round.
     *
     * @param stays whether the payload stays where and as it is, until the collective has read the notes
     */
    Notes tell(
            Communicator group, long head, long value, MemorySegment payload, long offset, int length, boolean stays) {
        long context = Context.collectivesOf(group.context.id);
        for (int member = 0; member < group.size(); member++) {
            Peer peer = engine.peers[group.worldRank(member)];
            if (member != group.rank() && !group.hasLeft(peer)) {
                peer.outbox.note(head, context, value, payload, offset, length);
            }
        }
        Notes round = pin(head, context, value, payload, offset, length, stays && length >= MIN_BORROWED_BYTES);
        round.joined = true;
        return round;
    }

    private Notes pin(
            long head, long context, long value, MemorySegment buffer, long offset, int length, boolean borrows) {
        int round = (int) head >> ROUND_SHIFT & 1;
        int member = (int) head >> MEMBER_SHIFT & (Notes.MAX_MEMBERS - 1);
        Notes notes = open.oldest(context, round, Frame.tag(head));
        if (notes == null) {
            notes = fresh();
            notes.entry = open.add(context, round, Frame.tag(head), notes);
        } else if (notes.has(member)) {
            throw new ProtocolViolation("a second note from rank " + member + " in one round");
        }
        if (borrows) {
            notes.borrow(member, buffer.asSlice(offset, length));
        }
        MemorySegment place = notes.admit(member, (int) head >>> CODE_SHIFT, value, length);
        if (!borrows) {
            Bytes.copy(buffer, offset, place, 0, length);
        }
        return notes;
    }

    void onNote(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        if (!engine.groups.refuses(context)) {
            Rounds waiter = pin(head, context, value, buffer, offset, length, false).waiter;
            if (waiter != null) {
                waiter.onNote();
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
