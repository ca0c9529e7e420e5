package io.rankwire.internal.collective.agreement;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.internal.collective.Borrowed;
import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Rounds;
import java.lang.foreign.MemorySegment;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The agreement of a large group, or of a part of one, by Bruck's all-gather: in round k a rank passes the records that it has to the rank 2^k
 * below it, which takes ceil(log2(size)) rounds of one message.
 *
 * <pre>
 *   record:  code:40 bits, attachment's size + 1 (0 for none):24 bits | digest:8 | attachment, padded to 8 bytes
 * </pre>
 */
final class BruckAgreement extends Agreement {
    private static final int MAX_ATTACHMENT_BYTES = (1 << 20) + 2048;

    private static final int HEADER_BYTES = 16;
    private static final MemorySegment PADDING = MemorySegment.ofArray(new byte[Long.BYTES]);

    private final Rounds rounds;
    private final int rank;
    private final IntUnaryOperator groupRank;

    /** By distance above this rank. */
    private final MemorySegment[] records;

    /** Their headers, two words each. */
    private final long[] headers;

    private @Nullable Borrowed loan;
    private int known = 1;

    /** Those that take part are numbered from 0, and the function gives their ranks in the group. */
    BruckAgreement(
            Rounds rounds,
            int rank,
            int size,
            IntUnaryOperator groupRank,
            Call call,
            long flags,
            @Nullable MemorySegment attachment) {
        super(size);
        this.rounds = rounds;
        this.rank = rank;
        this.groupRank = groupRank;
        this.records = new MemorySegment[size];
        this.headers = new long[2 * size];
        long attachedBytes = attachment == null ? 0 : attachment.byteSize();
        long bytes = recordBytes(attachedBytes);
        Operand own = rounds.scratch(bytes);
        headers[0] = call.code() | flags | (attachment == null ? 0 : attachedBytes + 1) << Call.CODE_BITS;
        headers[1] = call.digest(rounds.callersRole());
        records[0] = own.slice(0, bytes);
        MemorySegment.copy(headers, 0, records[0], JAVA_LONG_UNALIGNED, 0, 2);
        if (attachment != null) {
            // Pooled memory may hold another tensor's bytes, which must not leave in the padding.
            if (records[0].isNative()) {
                own.put(bytes - Long.BYTES, PADDING);
            }
            own.put(HEADER_BYTES, attachment);
        }
    }

    private static long recordBytes(long attachedBytes) {
        return HEADER_BYTES + ((attachedBytes + Long.BYTES - 1) & -Long.BYTES);
    }

    @Override
    public boolean nextRound() {
        if (loan != null) {
            absorb(loan.memory());
            loan = null;
        }
        if (known == size) {
            return false;
        }
        post();
        return true;
    }

    private void post() {
        int count = Math.min(known, size - known);
        long bytes = 0;
        for (int i = 0; i < count; i++) {
            bytes += records[i].byteSize();
        }
        Operand message = rounds.scratch(bytes);
        long at = 0;
        for (int i = 0; i < count; i++) {
            message.put(at, records[i]);
            at += records[i].byteSize();
        }
        rounds.send(groupRank.applyAsInt(below(known)), message, 0, bytes);
        loan = rounds.receiveAny(groupRank.applyAsInt(above(known)), count * recordBytes(MAX_ATTACHMENT_BYTES));
    }

    private void absorb(MemorySegment message) {
        long at = 0;
        for (int left = Math.min(known, size - known); left > 0; left--) {
            MemorySegment.copy(message, JAVA_LONG_UNALIGNED, at, headers, 2 * known, 2);
            long bytes = recordBytes(Math.max(0, attachedBytes(known)));
            records[known++] = message.asSlice(at, bytes);
            at += bytes;
        }
    }

    /** Returns -1 if there is no attachment. */
    private long attachedBytes(int distance) {
        return (headers[2 * distance] >>> Call.CODE_BITS) - 1;
    }

    private int above(int distance) {
        return rank + distance < size ? rank + distance : rank + distance - size;
    }

    private int below(int distance) {
        return above(size - distance);
    }

    private int distanceTo(int member) {
        return member >= rank ? member - rank : member - rank + size;
    }

    @Override
    long flaggedCode(int member) {
        return headers[2 * distanceTo(member)] & ((1L << Call.CODE_BITS) - 1);
    }

    @Override
    public long digest(int member) {
        return headers[2 * distanceTo(member) + 1];
    }

    @Override
    public boolean hasAttachment(int member) {
        return attachedBytes(distanceTo(member)) >= 0;
    }

    @Override
    public MemorySegment[] attachments(long bytes) {
        MemorySegment[] all = new MemorySegment[size];
        for (int member = 0; member < size; member++) {
            all[member] = attachment(member, 0, bytes);
        }
        return all;
    }

    @Override
    public long shareOffset(long bytes) {
        return rank * bytes;
    }

    @Override
    public long attachmentBytes(int member) {
        return attachedBytes(distanceTo(member));
    }

    @Override
    public MemorySegment attachment(int member, long offset, long bytes) {
        return records[distanceTo(member)].asSlice(HEADER_BYTES + offset, bytes);
    }
}
