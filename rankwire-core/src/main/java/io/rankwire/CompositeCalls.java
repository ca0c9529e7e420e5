package io.rankwire;

import io.rankwire.internal.backend.Strings;
import io.rankwire.internal.collective.agreement.Call;
import io.rankwire.internal.collective.agreement.Kind;
import io.rankwire.internal.composite.AllocatingExchange;
import io.rankwire.internal.composite.BytesExchange;
import io.rankwire.internal.composite.Composite;
import io.rankwire.internal.composite.IndexedReduction;
import io.rankwire.internal.composite.Scan;
import io.rankwire.internal.composite.UserReduction;
import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.memory.allocation.Allocator;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A group's collectives that are {@linkplain Composite made of others}, each for both its forms: checks the arguments and runs it. */
final class CompositeCalls {
    private final Communicator group;
    private final CollectiveCalls collectives;
    private final Checks check;
    private final Strings strings;
    private final Callbacks callbacks;
    private final Composite.Environment environment;

    CompositeCalls(
            Communicator group,
            CollectiveCalls collectives,
            Checks check,
            Strings strings,
            Callbacks callbacks,
            long timeoutNanos) {
        this.group = group;
        this.collectives = collectives;
        this.check = check;
        this.strings = strings;
        this.callbacks = callbacks;
        this.environment = new Composite.Environment(group, collectives.algorithms, this::resume, timeoutNanos);
    }

    /** A call that is between its stages refers to this, and so keeps a subgroup from being closed as dropped. */
    private void resume(Runnable work) {
        callbacks.execute(work);
    }

    /** Returns the call's name, if every member knows such a call. */
    private String known(Kind kind, boolean blocking) {
        String call = blocking ? kind.method : kind.method + "Async";
        check.noForeignMembers(call, collectives.algorithms);
        return call;
    }

    /** Confined memory is no obstacle to a blocking call, whose own thread copies it. */
    private Region passed(String call, Region region, boolean blocking) {
        return blocking ? region : check.unconfined(call, region);
    }

    private Request request(Supplier<Composite> run) {
        return new OperationRequest(collectives.asOneCall(run), callbacks);
    }

    Request scan(Tensor t, ReduceOp op, boolean exclusive, boolean blocking) {
        String call = known(exclusive ? Kind.EXCLUSIVE_SCAN : Kind.SCAN, blocking);
        Region tensor = passed(call, check.writable(call, t), blocking);
        check.reduction(call, tensor.dtype(), op);
        if (exclusive) {
            check.hasIdentity(call, op);
        }
        return request(() -> Scan.run(environment, tensor, op.operator, exclusive, blocking));
    }

    Request allReduceIndexed(Tensor values, Tensor indices, ReduceOp op, boolean blocking) {
        String call = known(Kind.ALL_REDUCE_INDEXED, blocking);
        Region compared = passed(call, check.writable(call, values), blocking);
        Region carried = passed(call, check.writable(call, indices), blocking);
        check.reduction(call, compared.dtype(), op);
        check.indexed(call, compared, carried, op);
        return request(() -> IndexedReduction.run(environment, compared, carried, op.operator, blocking));
    }

    Request allReduce(Tensor t, Combiner op, boolean blocking) {
        return combine(Kind.ALL_REDUCE, t, op, Call.NO_ROOT, blocking);
    }

    Request reduce(Tensor t, Combiner op, int root, boolean blocking) {
        check.rank(blocking ? "reduce" : "reduceAsync", "root", root);
        return combine(Kind.REDUCE, t, op, root, blocking);
    }

    Request scan(Tensor t, Combiner op, boolean blocking) {
        return combine(Kind.SCAN, t, op, Call.NO_ROOT, blocking);
    }

    private Request combine(Kind kind, Tensor t, Combiner op, int root, boolean blocking) {
        String call = kind.method + (blocking ? "" : "Async") + " with a Combiner";
        check.noForeignMembers(call, collectives.algorithms);
        boolean writes = root == Call.NO_ROOT || root == group.rank();
        Region tensor = passed(call, writes ? check.writable(call, t) : check.readable(call, t), blocking);
        Arguments.present(op, "the operator");
        return request(() -> UserReduction.run(
                environment,
                kind,
                tensor,
                (accumulated, next) -> op.combine(new Tensor(accumulated, true), new Tensor(next, true)),
                root,
                blocking));
    }

    ValueRequest<Tensor> broadcastNew(@Nullable Tensor t, int root, boolean blocking) {
        String call = known(Kind.BROADCAST_NEW, blocking);
        check.rank(call, "root", root);
        List<Region> parts = group.rank() == root ? one(call, t, blocking) : List.of();
        return exchange(Kind.BROADCAST_NEW, parts, root, blocking, received -> received[0]);
    }

    ValueRequest<Tensor[]> allGatherNew(Tensor send, boolean blocking) {
        String call = known(Kind.ALL_GATHER_NEW, blocking);
        return exchange(Kind.ALL_GATHER_NEW, one(call, send, blocking), Call.NO_ROOT, blocking, received -> received);
    }

    ValueRequest<Tensor[]> gatherNew(Tensor send, int root, boolean blocking) {
        String call = known(Kind.GATHER_NEW, blocking);
        check.rank(call, "root", root);
        return exchange(Kind.GATHER_NEW, one(call, send, blocking), root, blocking, received -> received);
    }

    ValueRequest<Tensor> scatterNew(Tensor @Nullable [] send, int root, boolean blocking) {
        String call = known(Kind.SCATTER_NEW, blocking);
        check.rank(call, "root", root);
        List<Region> parts = group.rank() == root ? oneEach(call, send, blocking) : List.of();
        return exchange(Kind.SCATTER_NEW, parts, root, blocking, received -> received[0]);
    }

    ValueRequest<Tensor[]> allToAllNew(Tensor[] send, boolean blocking) {
        String call = known(Kind.ALL_TO_ALL_NEW, blocking);
        return exchange(
                Kind.ALL_TO_ALL_NEW, oneEach(call, send, blocking), Call.NO_ROOT, blocking, received -> received);
    }

    private List<Region> one(String call, @Nullable Tensor part, boolean blocking) {
        return List.of(passed(call, check.readable(call, part), blocking));
    }

    private List<Region> oneEach(String call, Tensor @Nullable [] parts, boolean blocking) {
        return Arrays.stream(check.onePerRank(call, parts))
                .map(part -> passed(call, check.readable(call, part), blocking))
                .toList();
    }

    private <T> ValueRequest<T> exchange(
            Kind kind, List<Region> parts, int root, boolean blocking, Function<Tensor[], T> pick) {
        Allocator.collectIfDue();
        var exchange = collectives.asOneCall(() -> AllocatingExchange.run(environment, kind, parts, root, blocking));
        return new ValuedRequest<>(
                exchange,
                callbacks,
                () -> pick.apply(exchange.received().stream()
                        .map(region -> new Tensor(region, false))
                        .toArray(Tensor[]::new)));
    }

    ValueRequest<byte[]> broadcastBytes(byte @Nullable [] bytes, int root, boolean blocking) {
        byte[] own = group.rank() == root ? stable(bytes, "the root's bytes", blocking) : null;
        return broadcast("broadcastBytes", own, root, blocking, received -> received);
    }

    ValueRequest<String> broadcastString(@Nullable String text, int root, boolean blocking) {
        String call = "broadcastString";
        byte[] own = group.rank() == root ? strings.encode(call, Arguments.present(text, "the string")) : null;
        return broadcast(call, own, root, blocking, received -> strings.decode(call, received, root));
    }

    private <T> ValueRequest<T> broadcast(
            String call, byte @Nullable [] own, int root, boolean blocking, Function<byte[], T> decode) {
        check.rank(call, "root", root);
        var exchange = collectives.asOneCall(() -> BytesExchange.broadcast(environment, own, root, blocking));
        return new ValuedRequest<>(
                exchange, callbacks, () -> decode.apply(exchange.received().getFirst()));
    }

    ValueRequest<List<byte[]>> allGatherBytes(byte[] bytes, boolean blocking) {
        byte[] own = stable(bytes, "the bytes", blocking);
        var exchange = collectives.asOneCall(() -> BytesExchange.allGather(environment, own, blocking));
        return new ValuedRequest<>(exchange, callbacks, exchange::received);
    }

    ValueRequest<List<String>> allGatherStrings(String text, boolean blocking) {
        String call = "allGatherStrings";
        byte[] own = strings.encode(call, Arguments.present(text, "the string"));
        var exchange = collectives.asOneCall(() -> BytesExchange.allGather(environment, own, blocking));
        return new ValuedRequest<>(
                exchange,
                callbacks,
                () -> IntStream.range(0, group.size())
                        .mapToObj(member ->
                                strings.decode(call, exchange.received().get(member), member))
                        .toList());
    }

    /** Nothing guards an array, so a call that returns early takes a copy. */
    private static byte[] stable(byte @Nullable [] bytes, String name, boolean blocking) {
        byte[] given = Arguments.present(bytes, name);
        return blocking ? given : given.clone();
    }
}
