package io.rankwire.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.internal.engine.Notes;
import io.rankwire.internal.engine.Rounds;
import io.rankwire.internal.engine.Window;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The opening of a group of up to 8 ranks, in one round of {@link Notes}. The lowest two bits of a note's code say what its
 * payload is: nothing, an attachment, or the address of a {@link Window} of one of two forms.
 */
final class DirectOpening extends Opening {
    private static final int FORM_BITS = 2;
    static final int BARE = 0;
    static final int ATTACHMENT = 1;
    static final int TENSOR_WINDOW = 2;
    static final int STAGING_WINDOW = 3;

    private final Notes notes;
    private boolean posted;

    DirectOpening(Rounds rounds, int size, Call call, @Nullable MemorySegment attachment) {
        this(rounds, size, call, attachment == null ? BARE : ATTACHMENT, attachment);
    }

    /** Gives each rank only its share of the attachment, which may be empty. */
    DirectOpening(Rounds rounds, int size, Call call, MemorySegment attachment, Parts shares) {
        super(size);
        notes = rounds.dealNotes(
                noteCode(call, ATTACHMENT),
                call.digest(rounds.callersRole()),
                member -> attachment.asSlice(shares.offsets[member], shares.bytes[member]));
    }

    DirectOpening(Rounds rounds, int size, Call call, int form, Window window) {
        this(rounds, size, call, form, MemorySegment.ofArray(new long[] {window.address()}));
    }

    private DirectOpening(Rounds rounds, int size, Call call, int form, @Nullable MemorySegment payload) {
        super(size);
        notes = rounds.exchangeNotes(
                noteCode(call, form),
                call.digest(rounds.callersRole()),
                payload == null ? MemorySegment.NULL : payload);
    }

    static int noteCode(Call call, int form) {
        return (int) call.code() << FORM_BITS | form;
    }

    @Override
    boolean nextRound() {
        boolean first = !posted;
        posted = true;
        return first;
    }

    @Override
    long code(int member) {
        return notes.code(member) >> FORM_BITS;
    }

    @Override
    long digest(int member) {
        return notes.value(member);
    }

    private int form(int member) {
        return notes.code(member) & ((1 << FORM_BITS) - 1);
    }

    @Override
    boolean hasAttachment(int member) {
        return form(member) == ATTACHMENT;
    }

    @Override
    long attachmentBytes(int member) {
        return notes.length(member);
    }

    @Override
    MemorySegment attachment(int member, long offset, long bytes) {
        Objects.checkFromIndexSize(offset, bytes, notes.length(member));
        return notes.payloads()[member].asSlice(offset, bytes);
    }

    @Override
    MemorySegment[] attachments(long bytes) {
        for (int member = 0; member < size; member++) {
            Objects.checkFromIndexSize(0, bytes, notes.length(member));
        }
        return notes.payloads();
    }

    @Override
    long shareOffset(long bytes) {
        return 0;
    }

    boolean allHave(int form) {
        for (int member = 0; member < size; member++) {
            if (form(member) != form) {
                return false;
            }
        }
        return true;
    }

    long window(int member) {
        return attachment(member, 0, Long.BYTES).get(JAVA_LONG_UNALIGNED, 0);
    }
}
