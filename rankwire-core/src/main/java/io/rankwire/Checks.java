package io.rankwire;

import io.rankwire.internal.backend.Session;
import io.rankwire.internal.backend.Strings;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.kernel.Reducer;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.memory.storage.Views;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.type.Datatype;
import io.rankwire.internal.type.Shapes;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Refuses the bad arguments of a group's calls, before any byte moves. */
final class Checks {
    private final Communicator group;
    private final int size;
    private final @Nullable String whyExact;

    Checks(Communicator group, Session session) {
        this.whyExact = session.whyReceivesMustBeExact().orElse(null);
        this.group = group;
        this.size = group.size();
    }

    void destination(String call, int dst, int tag) {
        if (dst < 0 || dst >= size || tag < 0) {
            rank(call, "dst", dst);
            throw refusal(call, "tag " + name(tag, "ANY_TAG") + " is negative; a message's tag is 0 or more");
        }
    }

    void source(String call, int src, int tag) {
        if (src != ProcessGroup.ANY_SOURCE) {
            rank(call, "src", src);
        }
        if (tag < 0 && tag != ProcessGroup.ANY_TAG) {
            throw refusal(call, "tag " + tag + " is negative; use a tag of 0 or more, or ANY_TAG");
        }
        if (tag < 0 && whyExact != null) {
            throw refusal(call, "ANY_TAG cannot be used, because " + whyExact + "; name the tag");
        }
    }

    void typesTravel(String call) {
        if (whyExact != null) {
            throw new RankwireException(group.who() + ": " + call + " cannot be used, because " + whyExact
                    + "; use recv with a tensor of the right size, which probe can tell, or recvBytes");
        }
    }

    void rank(String call, String argument, int rank) {
        if (rank < 0 || rank >= size) {
            throw refusal(
                    call,
                    argument + " " + name(rank, "ANY_SOURCE") + " is out of range; " + group.label()
                            + " has the ranks 0 to " + (size - 1));
        }
    }

    private static String name(int value, String wildcard) {
        return value == Integer.MIN_VALUE ? value + " (" + wildcard + ")" : Integer.toString(value);
    }

    void members(int[] ranks) {
        if (ranks.length == 0) {
            throw refusal("newGroup", "the list of ranks is empty; a group needs at least one");
        }
        BitSet seen = new BitSet();
        for (int rank : ranks) {
            rank("newGroup", "rank", rank);
            if (seen.get(rank)) {
                throw refusal("newGroup", "rank " + rank + " appears twice in " + Arrays.toString(ranks));
            }
            seen.set(rank);
        }
    }

    void name(@Nullable String name) {
        if (name == null || name.isBlank()) {
            throw refusal(
                    "duplicate", "the name is " + (name == null ? "null" : "blank") + "; give one for reports to show");
        }
    }

    /** Returns nanoseconds, of which the most stand for anything longer. */
    long timeout(@Nullable Duration timeout) {
        if (timeout == null || !timeout.isPositive()) {
            throw refusal(
                    "withTimeout",
                    "the timeout is " + timeout
                            + "; give a positive one, or ChronoUnit.FOREVER.getDuration() for none");
        }
        return TimeUnit.NANOSECONDS.convert(timeout);
    }

    Region readable(String call, @Nullable Tensor tensor) {
        if (tensor == null) {
            throw refusal(call, "the tensor must not be null");
        }
        return tensor.region();
    }

    Region writable(String call, @Nullable Tensor tensor) {
        Region region = readable(call, tensor);
        if (region.storage().isReadOnly()) {
            throw refusal(call, region + " wraps read-only memory; receive into a writable tensor");
        }
        return region;
    }

    /** Passes a region that another thread may touch after the call has returned. */
    Region unconfined(String call, Region region) {
        if (region.storage().isConfined()) {
            throw refusal(
                    call,
                    region + " wraps a confined arena, which the background thread cannot touch; use Arena.ofShared(), "
                            + "Tensor.zeros or a blocking call");
        }
        return region;
    }

    void reduction(String call, Datatype dtype, ReduceOp op) {
        if (!Reducer.supports(dtype, Arguments.present(op, "the operator").operator)) {
            throw refusal(
                    call,
                    op + " makes no sense for " + dtype + "; it needs "
                            + switch (op) {
                                case AVG -> "a floating-point dtype";
                                case MIN, MAX -> "a real dtype";
                                default -> "an integer dtype or bool";
                            });
        }
    }

    void hasIdentity(String call, ReduceOp op) {
        if (op == ReduceOp.AVG) {
            throw refusal(call, "AVG has no identity for rank 0 to get; use SUM and divide");
        }
    }

    void indexed(String call, Region values, Region indices, ReduceOp op) {
        if (op != ReduceOp.MIN && op != ReduceOp.MAX) {
            throw refusal(call, op + " picks no rank's value, so it has no index; use MIN or MAX");
        }
        if (indices.dtype() != Datatype.INT64
                || indices.count() != values.count()
                || !Shapes.fit(values.shape(), indices.shape())) {
            throw refusal(
                    call,
                    "the values are " + values + " and the indices " + indices + "; make the indices "
                            + Shapes.describe(Datatype.INT64, values.shape()));
        }
        if (Views.overlap(values, indices)) {
            throw refusal(call, "the values and the indices overlap in memory; give each its own");
        }
    }

    void noForeignMembers(String call, Schedules schedules) {
        if (schedules.hasForeignMembers()) {
            throw new RankwireException(group.who() + ": " + call + " cannot be used, because " + group.label()
                    + " has PyTorch ranks, which have no such collective; use it in a group of Java ranks");
        }
    }

    /** Passes a string that one request can stand for. */
    void oneMessage(String call, Strings strings, int peer, int tag) {
        if (!strings.isOneMessage(peer, tag)) {
            throw refusal(
                    call, "with tag 0, a PyTorch rank's string is two messages; use the blocking call, or another tag");
        }
    }

    Tensor[] onePerRank(String call, Tensor @Nullable [] parts) {
        if (parts == null || parts.length != size) {
            throw refusal(
                    call,
                    "send must have a tensor for each of the " + size + " ranks, but "
                            + (parts == null ? "is null" : "has " + parts.length));
        }
        return parts;
    }

    /** Returns the dimension of a part along which the parts are joined, counted from 0. */
    int dimension(String call, Region part, int dim) {
        return Views.dimension(group.who() + ": " + call, part, dim);
    }

    /** Returns a tensor that joins a part for each rank along a dimension, as a stack of those parts. */
    Region joins(String call, String wholeName, Region whole, String partName, Region part, int dimension) {
        long[] joined = part.shape().clone();
        joined[dimension] *= size;
        if (!Arrays.equals(whole.shape(), joined)) {
            throw refusal(
                    call,
                    wholeName + " is " + whole + " and " + partName + " is " + part + ", but the parts of " + size
                            + " ranks follow each other along dimension " + dimension + "; make " + wholeName + " "
                            + Shapes.describe(part.dtype(), joined));
        }
        return Views.stack(whole, dimension, size);
    }

    void sameType(String call, Region recv, Region send) {
        if (recv.dtype() != send.dtype()) {
            throw refusal(call, "recv is " + recv + " and send is " + send + "; their dtypes must be equal");
        }
    }

    /** Passes a tensor that holds one part for each rank. */
    void holdsAllParts(String call, String wholeName, Region whole, String partName, Region part) {
        if (whole.count() % size != 0 || whole.count() / size != part.count()) {
            throw refusal(
                    call,
                    wholeName + " is " + whole + ", but must hold " + size + " times the " + part.count()
                            + " elements of " + partName + ", a part for each rank");
        }
        if (Shapes.hasRows(whole.shape())
                && Shapes.hasRows(part.shape())
                && !Arrays.equals(Shapes.cut(whole.shape(), size), Shapes.cut(part.shape(), 1))) {
            long[] joined = Shapes.withLength(part.shape(), size * part.shape()[0]);
            throw refusal(
                    call,
                    wholeName + " is " + whole + " and " + partName + " is " + part
                            + ", but the parts of " + size + " ranks follow each other along the first dimension; make "
                            + wholeName + " "
                            + Shapes.describe(part.dtype(), joined) + ", a stack of " + size
                            + " parts, or flat, or pass the dimension");
        }
    }

    void cutsEvenly(String call, Region recv, Region send) {
        if (recv.count() != send.count() || send.count() % size != 0) {
            throw refusal(
                    call,
                    "recv is " + recv + " and send is " + send + "; they need the same number of elements, "
                            + "a multiple of the " + size + " ranks, or else counts");
        }
    }

    /** Passes the tensors of an {@code allToAll} without counts if they are cut between rows, into parts of one shape. */
    void cutsAlike(String call, Region recv, Region send) {
        long[] recvPart = partOf(call, "recv", recv);
        long[] sendPart = partOf(call, "send", send);
        if (!Shapes.fit(recvPart, sendPart)) {
            throw refusal(
                    call,
                    "recv is " + recv + " and send is " + send
                            + "; both are cut along the first dimension, so give them one shape, or make one flat");
        }
    }

    private long[] partOf(String call, String name, Region whole) {
        long[] part =
                Shapes.hasRows(whole.shape()) ? Shapes.cut(whole.shape(), size) : new long[] {whole.count() / size};
        if (part == null) {
            throw refusal(
                    call,
                    name + " is " + whole + ", but is cut along its first dimension; make that a multiple of the "
                            + size + " ranks, or make the tensor flat");
        }
        return part;
    }

    /** Passes the tensors of a call with counts if they have the same rows, or one is a row of the other. */
    void sameRows(String call, String wholeName, Region whole, String partName, Region part) {
        long[] all = whole.shape();
        long[] own = part.shape();
        if (Shapes.hasRows(all)
                && Shapes.hasRows(own)
                && !endsWith(all, own, 1)
                && !endsWith(all, own, 0)
                && !endsWith(own, all, 0)) {
            throw refusal(
                    call,
                    wholeName + " is " + whole + " and " + partName + " is " + part
                            + ", but parts follow each other along the first dimension; make the other dimensions equal, or make one tensor flat");
        }
    }

    /** Returns whether a shape, without its first dimension, equals another from some dimension on. */
    private static boolean endsWith(long[] shape, long[] other, int from) {
        return Arrays.equals(shape, 1, shape.length, other, from, other.length);
    }

    /** Returns a private copy of counts that cut a tensor into a part for each rank. */
    long[] counts(String call, String name, long @Nullable [] given, Region whole) {
        if (given == null || given.length != size) {
            throw refusal(
                    call,
                    name + " must have a count for each of the " + size + " ranks, but "
                            + (given == null ? "is null" : "has " + given.length));
        }
        long[] counts = given.clone();
        long left = whole.count();
        for (int rank = 0; rank < size; rank++) {
            if (counts[rank] < 0) {
                throw refusal(call, name + "[" + rank + "] is " + counts[rank] + "; a count is 0 or more");
            }
            left = Math.max(-1, left - Math.min(counts[rank], whole.count() + 1));
        }
        if (left != 0) {
            throw refusal(
                    call,
                    name + " " + Arrays.toString(counts) + " must add up to the " + whole.count() + " elements of "
                            + whole);
        }
        return counts;
    }

    void ownCount(String call, long[] counts, String partName, Region part) {
        if (counts[group.rank()] != part.count()) {
            throw refusal(
                    call,
                    "counts[" + group.rank() + "] is " + counts[group.rank()] + ", but this rank's " + partName + " is "
                            + part + "; they must agree");
        }
    }

    private IllegalArgumentException refusal(String call, String problem) {
        return new IllegalArgumentException(group.who() + ": " + call + ": " + problem);
    }
}
