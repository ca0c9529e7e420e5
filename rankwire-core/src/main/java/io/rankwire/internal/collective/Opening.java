package io.rankwire.internal.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.rankwire.internal.engine.Buffer;
import io.rankwire.internal.engine.Loan;
import io.rankwire.internal.engine.Rounds;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The start of every collective: each rank gets every rank's record, which is its {@link Call} and perhaps an attachment.
 * A small input travels as the attachment, so a small collective needs nothing more.
 *
 * <p>Who sends to whom depends on the group's size alone, so this ends even if the ranks are in different collectives. Up
 * to 8 ranks send to each other directly, in one round. More use Bruck's all-gather: in round k a rank passes the records
 * that it has to the rank 2^k below it, which takes ceil(log2(size)) rounds of one message.
 *
 * <pre>
 *   record:  code:40 bits, attachment's size + 1 (0 for none):24 bits | count:8 | attachment, padded to 8 bytes
 * </pre>
 */
final class Opening {
    private static final int MAX_DIRECT_RANKS = Rounds.MAX_DIRECT_RANKS;
    static final int MAX_ATTACHMENT_BYTES = (1 << 20) + 64;

    private static final int HEADER_BYTES = 16;
    private static final MemorySegment PADDING = MemorySegment.ofArray(new byte[Long.BYTES]);

    private final Rounds rounds;
    private final int rank;
    private final int size;

    /** By distance above this rank. */
    private final MemorySegment[] records;

    /** Their headers, two words each. */
    private final long[] headers;

    private final @Nullable Loan[] loans;
    private final Buffer own;
    private int known = 1;
    private boolean started;

    Opening(Rounds rounds, int rank, int size, Call call, @Nullable MemorySegment attachment) {
        this.rounds = rounds;
        this.rank = rank;
        this.size = size;
        this.records = new MemorySegment[size];
        this.headers = new long[2 * size];
        this.loans = new Loan[size <= MAX_DIRECT_RANKS ? size : 1];
        long attachedBytes = attachment == null ? 0 : attachment.byteSize();
        long bytes = recordBytes(attachedBytes);
        own = rounds.scratch(bytes);
        headers[0] = call.code() | (attachment == null ? 0 : attachedBytes + 1) << Call.CODE_BITS;
        headers[1] = call.count();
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

    /** Takes in the last round and posts the next. Returns false, having posted nothing, once all records are here. */
    boolean nextRound() {
        if (started) {
            absorb();
        }
        started = true;
        if (known == size) {
            return false;
        }
        if (size <= MAX_DIRECT_RANKS) {
            postDirect();
        } else {
            postBruck();
        }
        return true;
    }

    private void postDirect() {
        for (int distance = 1; distance < size; distance++) {
            rounds.send(below(distance), own, 0, records[0].byteSize());
        }
        for (int distance = 1; distance < size; distance++) {
            loans[distance] = rounds.receiveAny(above(distance), recordBytes(MAX_ATTACHMENT_BYTES));
        }
    }

    private void postBruck() {
        int count = Math.min(known, size - known);
        long bytes = 0;
        for (int i = 0; i < count; i++) {
            bytes += records[i].byteSize();
        }
        Buffer message = rounds.scratch(bytes);
        long at = 0;
        for (int i = 0; i < count; i++) {
            message.put(at, records[i]);
            at += records[i].byteSize();
        }
        rounds.send(below(known), message, 0, bytes);
        loans[0] = rounds.receiveAny(above(known), count * recordBytes(MAX_ATTACHMENT_BYTES));
    }

    private void absorb() {
        int perMessage = size <= MAX_DIRECT_RANKS ? 1 : Math.min(known, size - known);
        for (Loan loan : loans) {
            if (loan != null) {
                MemorySegment message = loan.memory();
                long at = 0;
                for (int i = 0; i < perMessage; i++) {
                    MemorySegment.copy(message, JAVA_LONG_UNALIGNED, at, headers, 2 * known, 2);
                    long bytes = recordBytes(Math.max(0, attachedBytes(known)));
                    records[known++] = message.asSlice(at, bytes);
                    at += bytes;
                }
            }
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

    long code(int member) {
        return headers[2 * distanceTo(member)] & ((1L << Call.CODE_BITS) - 1);
    }

    long count(int member) {
        return headers[2 * distanceTo(member) + 1];
    }

    boolean hasAttachment(int member) {
        return attachedBytes(distanceTo(member)) >= 0;
    }

    boolean allHaveAttachments() {
        for (int distance = 0; distance < size; distance++) {
            if (attachedBytes(distance) < 0) {
                return false;
            }
        }
        return true;
    }

    MemorySegment attachment(int member, long offset, long bytes) {
        return records[distanceTo(member)].asSlice(HEADER_BYTES + offset, bytes);
    }
}
