package io.rankwire;

import io.rankwire.internal.collective.Collective;
import io.rankwire.internal.collective.CollectiveCaller;
import io.rankwire.internal.collective.InlineCall;
import io.rankwire.internal.collective.Schedules;
import io.rankwire.internal.collective.agreement.CheckedCollective;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import java.lang.ref.Reference;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A group's collectives, each for both its blocking and its asynchronous form: checks the arguments and runs it. */
final class CollectiveCalls {
    final Schedules algorithms;

    private final int rank;
    private final Checks check;
    private final Callbacks callbacks;
    private final CollectiveCaller caller;
    private final long timeoutNanos;

    CollectiveCalls(Communicator group, Schedules algorithms, Checks check, Callbacks callbacks) {
        this.callbacks = callbacks;
        this.algorithms = algorithms;
        this.rank = group.rank();
        this.check = check;
        this.caller = new CollectiveCaller(group);
        this.timeoutNanos = Operation.GROUP_TIMEOUT;
    }

    /** Creates a view of the same group's calls with another timeout. */
    CollectiveCalls(CollectiveCalls base, long timeoutNanos) {
        this.callbacks = base.callbacks;
        this.algorithms = base.algorithms;
        this.rank = base.rank;
        this.check = base.check;
        this.caller = base.caller;
        this.timeoutNanos = timeoutNanos;
    }

    void barrier() {
        if (!tryInline(algorithms.inlineBarrier(), null)) {
            run(algorithms.barrier(true), true);
        }
    }

    Request barrierAsync() {
        return run(algorithms.barrier(false), false);
    }

    Request broadcast(Tensor t, int root, boolean blocking) {
        String call = blocking ? "broadcast" : "broadcastAsync";
        check.rank(call, "root", root);
        Region tensor = rank == root ? check.readable(call, t) : check.writable(call, t);
        return run(call, tensor, rank != root, tensor, blocking, (out, _) -> algorithms.broadcast(out, root, blocking));
    }

    void allReduce(Tensor t, ReduceOp op) {
        Region tensor = reducible("allReduce", t, op);
        if (tensor.storage().isConfined() || !tryInline(algorithms.inlineAllReduce(tensor, op.operator), tensor)) {
            run("allReduce", tensor, true, tensor, true, (out, _) -> algorithms.allReduce(out, op.operator, true));
        }
    }

    Request allReduceAsync(Tensor t, ReduceOp op) {
        String call = "allReduceAsync";
        return run(algorithms.allReduce(check.unconfined(call, reducible(call, t, op)), op.operator, false), false);
    }

    private Region reducible(String call, Tensor t, ReduceOp op) {
        Region tensor = check.writable(call, t);
        check.reduction(call, tensor.dtype(), op);
        return tensor;
    }

    Request reduce(Tensor t, ReduceOp op, int root, boolean blocking) {
        String call = blocking ? "reduce" : "reduceAsync";
        check.rank(call, "root", root);
        Region tensor = rank == root ? check.writable(call, t) : check.readable(call, t);
        check.reduction(call, tensor.dtype(), op);
        return run(
                call,
                tensor,
                rank == root,
                tensor,
                blocking,
                (out, _) -> algorithms.reduce(out, op.operator, root, blocking));
    }

    Request reduceScatter(Tensor recv, Tensor send, ReduceOp op, boolean blocking) {
        return reduceScatter(recv, send, false, null, op, blocking);
    }

    Request reduceScatterUneven(Tensor recv, Tensor send, long[] counts, ReduceOp op, boolean blocking) {
        return reduceScatter(recv, send, true, counts, op, blocking);
    }

    private Request reduceScatter(
            Tensor recv, Tensor send, boolean uneven, long @Nullable [] given, ReduceOp op, boolean blocking) {
        String call = blocking ? "reduceScatter" : "reduceScatterAsync";
        if (uneven) {
            check.noForeignMembers(call + " with counts", algorithms);
        }
        Region part = check.writable(call, recv);
        Region whole = check.readable(call, send);
        check.sameType(call, part, whole);
        long[] counts = cut(call, "send", whole, "recv", part, uneven, given);
        check.reduction(call, part.dtype(), op);
        return run(
                call,
                part,
                true,
                whole,
                blocking,
                (out, in) -> algorithms.reduceScatter(out, in, counts, op.operator, blocking));
    }

    // Along a dimension, each call is its plain form on a view that stacks the parts.

    Request reduceScatterAlong(Tensor recv, Tensor send, ReduceOp op, int dim, boolean blocking) {
        String call = blocking ? "reduceScatter" : "reduceScatterAsync";
        Region part = check.writable(call, recv);
        int dimension = check.dimension(call, part, dim);
        check.sameType(call, part, check.readable(call, send));
        Region whole = check.joins(call, "send", send.region(), "recv", part, dimension);
        check.reduction(call, part.dtype(), op);
        return run(
                call,
                part,
                true,
                whole,
                blocking,
                (out, in) -> along(dimension, part, algorithms.reduceScatter(out, in, null, op.operator, blocking)));
    }

    Request allGatherAlong(Tensor recv, Tensor send, int dim, boolean blocking) {
        String call = blocking ? "allGather" : "allGatherAsync";
        Region part = check.readable(call, send);
        int dimension = check.dimension(call, part, dim);
        check.sameType(call, check.writable(call, recv), part);
        return run(
                call,
                check.joins(call, "recv", recv.region(), "send", part, dimension),
                true,
                part,
                blocking,
                (out, in) -> along(dimension, part, algorithms.allGather(out, in, null, blocking)));
    }

    Request gatherAlong(@Nullable Tensor recv, Tensor send, int root, int dim, boolean blocking) {
        String call = blocking ? "gather" : "gatherAsync";
        check.rank(call, "root", root);
        Region part = check.readable(call, send);
        int dimension = check.dimension(call, part, dim);
        boolean isRoot = rank == root;
        Region whole = isRoot ? check.writable(call, recv) : part;
        check.sameType(call, whole, part);
        return run(
                call,
                isRoot ? check.joins(call, "recv", whole, "send", part, dimension) : part,
                isRoot,
                part,
                blocking,
                (out, in) -> along(
                        dimension, part, algorithms.gather(isRoot ? out : null, in, false, null, root, blocking)));
    }

    Request scatterAlong(Tensor recv, @Nullable Tensor send, int root, int dim, boolean blocking) {
        String call = blocking ? "scatter" : "scatterAsync";
        check.rank(call, "root", root);
        Region part = check.writable(call, recv);
        int dimension = check.dimension(call, part, dim);
        boolean isRoot = rank == root;
        Region whole = isRoot ? check.readable(call, send) : part;
        check.sameType(call, part, whole);
        return run(
                call,
                part,
                true,
                isRoot ? check.joins(call, "send", whole, "recv", part, dimension) : part,
                blocking,
                (out, in) -> along(
                        dimension, part, algorithms.scatter(out, isRoot ? in : null, false, null, root, blocking)));
    }

    private static Collective along(int dimension, Region part, Collective plain) {
        CheckedCollective checked = CheckedCollective.of(plain);
        return dimension == 0 ? plain : checked.declare(checked.call.along(dimension, part.shape()));
    }

    Request allGather(Tensor recv, Tensor send, boolean blocking) {
        return allGather(recv, send, false, null, blocking);
    }

    Request allGatherUneven(Tensor recv, Tensor send, long[] counts, boolean blocking) {
        return allGather(recv, send, true, counts, blocking);
    }

    private Request allGather(Tensor recv, Tensor send, boolean uneven, long @Nullable [] given, boolean blocking) {
        String call = blocking ? "allGather" : "allGatherAsync";
        Region whole = check.writable(call, recv);
        Region part = check.readable(call, send);
        check.sameType(call, whole, part);
        long[] counts = cut(call, "recv", whole, "send", part, uneven, given);
        return run(call, whole, true, part, blocking, (out, in) -> algorithms.allGather(out, in, counts, blocking));
    }

    Request gather(@Nullable Tensor recv, Tensor send, int root, boolean blocking) {
        return gather(recv, send, false, null, root, blocking);
    }

    Request gatherUneven(@Nullable Tensor recv, Tensor send, long @Nullable [] counts, int root, boolean blocking) {
        return gather(recv, send, true, counts, root, blocking);
    }

    private Request gather(
            @Nullable Tensor recv, Tensor send, boolean uneven, long @Nullable [] given, int root, boolean blocking) {
        String call = blocking ? "gather" : "gatherAsync";
        check.rank(call, "root", root);
        Region part = check.readable(call, send);
        if (rank != root) {
            return run(
                    call,
                    part,
                    false,
                    part,
                    blocking,
                    (_, in) -> algorithms.gather(null, in, uneven, null, root, blocking));
        }
        Region whole = check.writable(call, recv);
        check.sameType(call, whole, part);
        long[] counts = cut(call, "recv", whole, "send", part, uneven, given);
        return run(
                call,
                whole,
                true,
                part,
                blocking,
                (out, in) -> algorithms.gather(out, in, uneven, counts, root, blocking));
    }

    Request scatter(Tensor recv, @Nullable Tensor send, int root, boolean blocking) {
        return scatter(recv, send, false, null, root, blocking);
    }

    Request scatterUneven(Tensor recv, @Nullable Tensor send, long @Nullable [] counts, int root, boolean blocking) {
        return scatter(recv, send, true, counts, root, blocking);
    }

    private Request scatter(
            Tensor recv, @Nullable Tensor send, boolean uneven, long @Nullable [] given, int root, boolean blocking) {
        String call = blocking ? "scatter" : "scatterAsync";
        check.rank(call, "root", root);
        Region part = check.writable(call, recv);
        if (rank != root) {
            return run(
                    call,
                    part,
                    true,
                    part,
                    blocking,
                    (out, _) -> algorithms.scatter(out, null, uneven, null, root, blocking));
        }
        Region whole = check.readable(call, send);
        check.sameType(call, part, whole);
        long[] counts = cut(call, "send", whole, "recv", part, uneven, given);
        return run(
                call,
                part,
                true,
                whole,
                blocking,
                (out, in) -> algorithms.scatter(out, in, uneven, counts, root, blocking));
    }

    /** Checks that a tensor holds a part for each rank, and returns the counts if the call has them. */
    private long @Nullable [] cut(
            String call,
            String wholeName,
            Region whole,
            String partName,
            Region part,
            boolean uneven,
            long @Nullable [] given) {
        if (!uneven) {
            check.holdsAllParts(call, wholeName, whole, partName, part);
            return null;
        }
        long[] counts = check.counts(call, "counts", given, whole);
        check.ownCount(call, counts, partName, part);
        check.sameRows(call, wholeName, whole, partName, part);
        return counts;
    }

    Request allToAll(Tensor recv, Tensor send, boolean blocking) {
        String call = blocking ? "allToAll" : "allToAllAsync";
        Region output = check.writable(call, recv);
        Region input = check.readable(call, send);
        check.sameType(call, output, input);
        check.cutsEvenly(call, output, input);
        check.cutsAlike(call, output, input);
        return run(
                call, output, true, input, blocking, (out, in) -> algorithms.allToAll(out, in, null, null, blocking));
    }

    Request allToAllUneven(Tensor recv, Tensor send, long[] recvCounts, long[] sendCounts, boolean blocking) {
        String call = blocking ? "allToAll" : "allToAllAsync";
        Region output = check.writable(call, recv);
        Region input = check.readable(call, send);
        check.sameType(call, output, input);
        long[] outCounts = check.counts(call, "recvCounts", recvCounts, output);
        long[] inCounts = check.counts(call, "sendCounts", sendCounts, input);
        check.sameRows(call, "recv", output, "send", input);
        return run(
                call,
                output,
                true,
                input,
                blocking,
                (out, in) -> algorithms.allToAll(out, in, outCounts, inCounts, blocking));
    }

    /** Runs a collective on two regions, or on one that is given twice. */
    @NotInlined
    private Request run(
            String call,
            Region output,
            boolean writes,
            Region input,
            boolean blocking,
            BiFunction<Region, Region, Collective> collective) {
        if (!blocking || !(output.storage().isConfined() || input.storage().isConfined())) {
            return run(collective.apply(check.unconfined(call, output), check.unconfined(call, input)), blocking);
        }
        boolean one = output.equals(input);
        try (Unconfined out = Unconfined.of(output, one);
                Unconfined in = one ? null : Unconfined.of(input, true)) {
            Request request = run(collective.apply(out.region(), in == null ? out.region() : in.region()), true);
            if (writes) {
                out.copyBack();
            }
            return request;
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    private Request run(Collective collective, boolean blocking) {
        try {
            collective.setTimeout(timeoutNanos);
            caller.run(collective, blocking);
            return new OperationRequest(collective, callbacks);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    /** Makes a blocking call that takes just an inline round, and returns false if there is none. */
    private boolean tryInline(@Nullable InlineCall call, @Nullable Region tensor) {
        try {
            if (call != null) {
                caller.runInline(call, tensor, algorithms, timeoutNanos);
            }
            return call != null;
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    /** Makes a call that consists of several collectives, or of more than its collective. */
    <T> T asOneCall(Supplier<T> call) {
        return Exceptions.get(() -> caller.asOneCall(call));
    }
}
