package io.rankwire.internal.collective.algorithm;

import io.rankwire.internal.collective.Operand;
import io.rankwire.internal.collective.Operands;
import io.rankwire.internal.collective.agreement.Agreement;
import io.rankwire.internal.collective.agreement.Call;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Passes the tensor down a tree in chunks, so that a rank forwards one while it receives the next. The bytes enter each
 * host once, at its head: the root, or else the host's lowest rank. The heads form a chain, which uses each link once, or a binary tree,
 * which fills sooner: whichever would take less time. Within a host a rank serves up to 8 others.
 */
final class Broadcast extends Algorithm {
    /** A round takes about as long as this many bytes. */
    private static final long ROUND_COST_BYTES = 128 << 10;

    /** The least that a pipeline holds once it is full. */
    private static final long MIN_FILL_BYTES = 1 << 20;

    private static final long PAGE_BYTES = 4 << 10;
    private static final int FAN_OUT_IN_HOST = 8;
    private static final int NO_PARENT = -1;

    private final long bytes;
    private final List<Integer> children = new ArrayList<>();
    private int parent = NO_PARENT;
    private long chunkBytes;

    Broadcast(Algorithms shared, Call call, long bytes, Operands operands, boolean blocking) {
        super(shared, call, operands, blocking);
        this.bytes = bytes;
    }

    @Override
    @Nullable
    MemorySegment attachment() {
        return rank() == call.root() ? inputIfSmall(bytes) : null;
    }

    @Override
    boolean run(Agreement agreed, int number) {
        if (agreed.hasAttachment(call.root())) {
            if (rank() != call.root()) {
                output().put(0, agreed.attachment(call.root(), 0, bytes));
            }
            return false;
        }
        if (number == 0) {
            plan();
        }
        long received = number * chunkBytes;
        if (parent != NO_PARENT && received < bytes) {
            rounds.receive(parent, output(), received, Math.min(chunkBytes, bytes - received));
        }
        long sent = parent == NO_PARENT ? received : received - chunkBytes;
        if (sent >= 0) {
            Operand source = parent == NO_PARENT ? input() : output();
            children.forEach(child -> rounds.send(child, source, sent, Math.min(chunkBytes, bytes - sent)));
        }
        return sent + chunkBytes < bytes;
    }

    private void plan() {
        Hosts hosts = shared.hosts();
        int count = hosts.ranks.length;
        int rootHost = hosts.hostOf[call.root()];
        int[] heads = new int[count];
        for (int i = 0; i < count; i++) {
            heads[i] = i == 0 ? call.root() : hosts.ranks[(rootHost + i) % count][0];
        }
        int[] local = hosts.ranks[hosts.hostOf[rank()]];
        int head = hosts.hostOf[rank()] == rootHost ? hosts.indexOf[call.root()] : 0;
        int[] fromHead = new int[local.length];
        for (int i = 0; i < local.length; i++) {
            fromHead[i] = local[(head + i) % local.length];
        }
        Pipeline chain = new Pipeline(bytes, 1, count - 1);
        Pipeline tree = new Pipeline(bytes, 2, Integer.SIZE - 1 - Integer.numberOfLeadingZeros(count));
        Pipeline chosen = chain.cost() <= tree.cost() ? chain : tree;
        join(heads, chosen.fanOut);
        join(fromHead, FAN_OUT_IN_HOST);
        // A rank that forwards would hold up its children with one large chunk. Where none does, fewer messages are
        // better.
        chunkBytes = count > 1 || size() > FAN_OUT_IN_HOST + 1 ? chosen.chunkBytes() : bytes;
    }

    /** A tree of hosts, in which each passes every chunk on to its children one after the other. */
    private record Pipeline(long bytes, int fanOut, int depth) {
        /**
         * Each round costs time, and each chunk lengthens the wait for the pipeline to fill. The two are balanced when both grow
         * with the square root of the whole.
         */
        long chunkBytes() {
            long chunksToFill = Math.max(1, (long) fanOut * (depth - 1));
            long balanced = (long) Math.sqrt((double) bytes * ROUND_COST_BYTES / chunksToFill);
            return Math.ceilDiv(Math.max(balanced, MIN_FILL_BYTES / chunksToFill), PAGE_BYTES) * PAGE_BYTES;
        }

        /** Returns its time, in bytes. */
        long cost() {
            long chunk = Math.min(bytes, chunkBytes());
            return (Math.ceilDiv(bytes, chunkBytes()) + depth - 1) * (fanOut * chunk + ROUND_COST_BYTES);
        }
    }

    /** Takes this rank's place, if it has one, in a tree that is laid out like a heap. */
    private void join(int[] tree, int fanOut) {
        int index = Level.indexIn(tree, rank());
        if (index > 0) {
            parent = tree[(index - 1) / fanOut];
        }
        for (int child = index * fanOut + 1;
                index >= 0 && child <= (index + 1) * fanOut && child < tree.length;
                child++) {
            children.add(tree[child]);
        }
    }
}
