package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.collective.InlineCall;
import io.rankwire.internal.collective.InlineRound;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.InlineAgreement;
import io.rankwire.internal.collective.agreement.Parts;
import io.rankwire.internal.diagnose.Words;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.kernel.Reducer;
import io.rankwire.internal.memory.allocation.Block;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.type.Operator;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The default backend's collectives for one group, and what they share under the engine's lock. */
public final class Algorithms implements Schedules {
    /** Up to this size, sending an input to all the others through shared memory beats further rounds, for 2 to 8 ranks. */
    private static final long ATTACHED_BYTES = 8 << 10;

    /** Over sockets a round costs more, and so is worth more bytes: this many, to all the others together. */
    private static final long ATTACHED_BYTES_OVER_SOCKETS = 128 << 10;

    private static final long MIN_ATTACHMENT_BYTES = 64;

    private static final InlineCall INLINE_BARRIER = InlineAgreement.describe(Call.BARRIER, InlineAgreement.BARE);

    final Communicator group;
    final long attachmentLimit;
    final Reducer reducer;

    private final int rank;
    private final int size;
    private final boolean direct;
    private final boolean mapped;
    private final Map<Level, int[]> ownTeams = new HashMap<>();
    private final AtomicReference<@Nullable Thread> shrinker = new AtomicReference<>();
    /** One whose wait was cut short, or that refused this rank. Guarded by {@link #shrinker}. */
    private @Nullable Shrink lastShrink;

    /** Most programs repeat their calls. Used without the lock. */
    private InlineCall lastInline = INLINE_BARRIER;

    private @Nullable Level levels;
    private @Nullable Hosts hosts;

    public Algorithms(Communicator group) {
        this(group, usualAttachmentLimit(group));
    }

    /** Creates algorithms whose agreements carry inputs of up to the given size. Ranks need not agree on it. */
    public Algorithms(Communicator group, long attachmentLimit) {
        this.group = group;
        this.reducer = Collectives.of(group).reducer;
        this.rank = group.rank();
        this.size = group.size();
        this.direct = size > 1 && size <= InlineRound.MAX_MEMBERS;
        this.attachmentLimit = direct ? Math.min(attachmentLimit, inlineLimit(group)) : attachmentLimit;
        this.mapped = direct && isMapped(group);
    }

    private static long usualAttachmentLimit(Communicator group) {
        boolean sockets = channels(group).anyMatch(Channel::isBuffered);
        if (!sockets && group.size() <= InlineRound.MAX_MEMBERS) {
            return ATTACHED_BYTES;
        }
        long allBytes = sockets ? ATTACHED_BYTES_OVER_SOCKETS : ATTACHED_BYTES;
        return Math.max(MIN_ATTACHMENT_BYTES, allBytes / Math.max(1, group.size() - 1));
    }

    private static Stream<Channel> channels(Communicator group) {
        return IntStream.range(0, group.size())
                .filter(member -> member != group.rank())
                .mapToObj(member -> group.member(member).channel);
    }

    private static int inlineLimit(Communicator group) {
        return channels(group).mapToInt(Channel::eagerLimit).min().orElseThrow();
    }

    /** Returns whether all members are on this host, and this rank can reach their shared heaps. */
    private static boolean isMapped(Communicator group) {
        return channels(group).allMatch(channel -> channel.peerHeap() != null)
                && IntStream.range(0, group.size()).allMatch(member -> group.host(member) == group.host(0));
    }

    Level levels() {
        levels = levels != null
                ? levels
                : new Level(group, IntStream.range(0, size).toArray());
        return levels;
    }

    int[] teamIn(Level level) {
        return ownTeams.computeIfAbsent(level, key -> key.teamOf(rank));
    }

    Hosts hosts() {
        hosts = hosts != null ? hosts : new Hosts(group);
        return hosts;
    }

    @Override
    public Collective barrier(boolean blocking) {
        return new Barrier(this, blocking);
    }

    @Override
    public @Nullable InlineCall inlineBarrier() {
        return direct ? INLINE_BARRIER : null;
    }

    @Override
    public @Nullable InlineCall inlineAllReduce(Region tensor, Operator op) {
        if (!direct
                || tensor.bytes() > attachmentLimit
                || tensor.layout() != null
                || tensor.storage().block().isOnDevice()) {
            return null;
        }
        InlineCall last = lastInline;
        if (!(last.signature() instanceof Call call && call.reduces(tensor, op))) {
            last = InlineAgreement.describe(Call.allReduce(tensor, op), InlineAgreement.ATTACHMENT);
            lastInline = last;
        }
        return last;
    }

    @Override
    public Collective broadcast(Region tensor, int root, boolean blocking) {
        Call call = Call.broadcast(tensor, root);
        Operands operands = rank == root ? new Operands(tensor, null, false) : new Operands(null, tensor, false);
        return new Broadcast(this, call, tensor.bytes(), operands, blocking);
    }

    @Override
    public Collective allReduce(Region tensor, Operator op, boolean blocking) {
        Call call = Call.allReduce(tensor, op);
        Operands operands = Operands.inPlace(tensor);
        Block block = tensor.storage().block();
        if (!mapped || tensor.bytes() <= attachmentLimit || block.isOnDevice() || tensor.layout() != null) {
            return new Reduce(this, call, operands, blocking);
        }
        return block.isShared()
                ? new InPlaceAllReduce(this, call, operands, blocking)
                : new StagedAllReduce(this, call, operands, blocking);
    }

    @Override
    public Collective reduce(Region tensor, Operator op, int root, boolean blocking) {
        Call call = Call.reduce(tensor, op, root);
        return new Reduce(
                this, call, rank == root ? Operands.inPlace(tensor) : new Operands(tensor, null, false), blocking);
    }

    @Override
    public Collective reduceScatter(Region out, Region in, long @Nullable [] counts, Operator op, boolean blocking) {
        Parts parts = Parts.cut(size, in, counts);
        Call call = Call.reduceScatter(
                out, in, op, counts == null ? null : new Call.Counts(rank, parts, Parts.same(size, out.bytes())));
        return new ReduceScatter(this, call, Operands.of(in, out, parts.offsets[rank]), parts, blocking);
    }

    @Override
    public Collective allGather(Region out, Region in, long @Nullable [] counts, boolean blocking) {
        Parts sends = Parts.same(size, in.bytes());
        Parts receives = Parts.cut(size, out, counts);
        Call call = Call.allGather(out, in, countsIf(counts != null, sends, receives));
        return new AllGather(this, call, Operands.of(in, out, receives.offsets[rank]), sends, receives, blocking);
    }

    @Override
    public Collective gather(
            @Nullable Region out, Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking) {
        Parts sends = Parts.only(size, root, in.bytes());
        Parts receives = Parts.cut(size, out, counts);
        Call call = Call.gather(out, in, root, countsIf(uneven, sends, receives));
        return new Exchange(this, call, Operands.of(in, out, receives.offsets[rank]), sends, receives, blocking);
    }

    @Override
    public Collective scatter(
            Region out, @Nullable Region in, boolean uneven, long @Nullable [] counts, int root, boolean blocking) {
        Parts sends = Parts.cut(size, in, counts);
        Parts receives = Parts.only(size, root, out.bytes());
        Call call = Call.scatter(out, in, root, countsIf(uneven, sends, receives));
        return new Exchange(this, call, Operands.of(in, out, sends.offsets[rank]), sends, receives, blocking);
    }

    @Override
    public Collective allToAll(
            Region out, Region in, long @Nullable [] outCounts, long @Nullable [] inCounts, boolean blocking) {
        Parts sends = Parts.cut(size, in, inCounts);
        Parts receives = Parts.cut(size, out, outCounts);
        Call call = Call.allToAll(out, in, size, countsIf(inCounts != null, sends, receives));
        return new Exchange(this, call, new Operands(in, out, false), sends, receives, blocking);
    }

    private Call.@Nullable Counts countsIf(boolean uneven, Parts sends, Parts receives) {
        return uneven ? new Call.Counts(rank, sends, receives) : null;
    }

    @Override
    public Communicator split(int color, int key, long timeoutNanos) {
        Split split = new Split(this, color, key);
        split.setTimeout(timeoutNanos);
        split.begin().finish();
        return group.subgroup(split.members, 2 * split.number());
    }

    @Override
    public Communicator shrink(long timeoutNanos) {
        Thread other = shrinker.compareAndExchange(null, Thread.currentThread());
        if (other != null) {
            throw new Failure(group.who() + ": the thread \"" + Words.thread(other) + "\" is in shrink()"
                    + group.suffix() + " already; call it from one thread, and share the group that it returns");
        }
        try {
            return shrinkAlone(timeoutNanos);
        } finally {
            shrinker.set(null);
        }
    }

    /** The peers cannot tell that this rank's wait was cut short, so the shrink runs on, and a retry waits for it. */
    private Communicator shrinkAlone(long timeoutNanos) {
        Shrink shrink = lastShrink;
        if (shrink == null) {
            shrink = new Shrink(group, "shrink", 0);
            shrink.begin();
            lastShrink = shrink;
        }
        shrink.setTimeout(timeoutNanos);
        shrink.await();
        Failure refusal = shrink.refusal();
        if (refusal != null) {
            throw refusal;
        }
        lastShrink = null;
        shrink.checkUnanimous();
        return shrink.survivors();
    }
}
