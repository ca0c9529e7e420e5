package io.rankwire.internal.collective.agreement;

import io.rankwire.internal.collective.InlineCall;
import io.rankwire.internal.collective.InlineRound;
import io.rankwire.internal.collective.Rounds;
import io.rankwire.internal.collective.ThreadRole;
import io.rankwire.internal.collective.Window;
import io.rankwire.internal.memory.Bytes;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The agreement of a group of up to 8 ranks, in one {@link InlineRound}. The lowest two bits of a code say what its
 * payload is: nothing, an attachment, or the address of a {@link Window} of one of two forms.
 */
public final class InlineAgreement extends Agreement {
    private static final int FORM_BITS = 2;
    public static final int BARE = 0;
    public static final int ATTACHMENT = 1;
    public static final int TENSOR_WINDOW = 2;
    public static final int STAGING_WINDOW = 3;

    private final InlineRound round;
    private boolean posted;

    public InlineAgreement(Rounds rounds, int size, Call call, @Nullable MemorySegment attachment) {
        this(rounds, size, call, 0, attachment == null ? BARE : ATTACHMENT, attachment);
    }

    /** Gives each rank only its share of the attachment, which may be empty. */
    public InlineAgreement(Rounds rounds, int size, Call call, MemorySegment attachment, Parts shares) {
        super(size);
        round = rounds.scatterInline(
                inlineCode(call, ATTACHMENT),
                call.digest(rounds.callersRole()),
                member -> attachment.asSlice(shares.offsets[member], shares.bytes[member]));
    }

    public InlineAgreement(Rounds rounds, int size, Call call, int form, Window window) {
        this(rounds, size, call, 0, form, MemorySegment.ofArray(new long[] {window.address()}));
    }

    InlineAgreement(Rounds rounds, int size, Call call, long flags, int form, @Nullable MemorySegment payload) {
        super(size);
        round = rounds.exchangeInline(
                inlineCode(call, form) | (int) flags << FORM_BITS,
                call.digest(rounds.callersRole()),
                payload == null ? MemorySegment.NULL : payload);
    }

    /** Returns what one would say of a call, apart from its payload. */
    public static InlineCall describe(Call call, int form) {
        return new InlineCall(call, inlineCode(call, form), call.digest(ThreadRole.NONE), call.op());
    }

    public static int inlineCode(Call call, int form) {
        return (int) call.code() << FORM_BITS | form;
    }

    @Override
    public boolean nextRound() {
        boolean first = !posted;
        posted = true;
        return first;
    }

    @Override
    long flaggedCode(int member) {
        return round.code(member) >> FORM_BITS;
    }

    @Override
    public long digest(int member) {
        return round.value(member);
    }

    private int form(int member) {
        return round.code(member) & ((1 << FORM_BITS) - 1);
    }

    @Override
    public boolean hasAttachment(int member) {
        return form(member) == ATTACHMENT;
    }

    @Override
    public long attachmentBytes(int member) {
        return round.length(member);
    }

    @Override
    public MemorySegment attachment(int member, long offset, long bytes) {
        Objects.checkFromIndexSize(offset, bytes, round.length(member));
        return round.payloads()[member].asSlice(offset, bytes);
    }

    @Override
    public MemorySegment[] attachments(long bytes) {
        for (int member = 0; member < size; member++) {
            Objects.checkFromIndexSize(0, bytes, round.length(member));
        }
        return round.payloads();
    }

    @Override
    public long shareOffset(long bytes) {
        return 0;
    }

    public boolean allHave(int form) {
        for (int member = 0; member < size; member++) {
            if (form(member) != form) {
                return false;
            }
        }
        return true;
    }

    public long window(int member) {
        Objects.checkFromIndexSize(0, Long.BYTES, round.length(member));
        long[] word = new long[1];
        Bytes.copy(round.payloads()[member], 0, MemorySegment.ofArray(word), 0, Long.BYTES);
        return word[0];
    }
}
