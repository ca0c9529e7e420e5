package io.rankwire;

import io.rankwire.internal.backend.Session;
import io.rankwire.internal.backend.Strings;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.jit.NotInlined;
import io.rankwire.internal.memory.storage.Region;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.Operation;
import io.rankwire.internal.p2p.PointToPoint;
import io.rankwire.internal.p2p.Result;
import io.rankwire.internal.runtime.World;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The {@link ProcessGroup}: checks the arguments, unwraps the tensors and calls the engine. As a supplier, it shows its communicator to the embedder. */
final class Group implements ProcessGroup, Supplier<Communicator> {
    private final Session session;
    private final Communicator group;
    private final PointToPoint calls;
    private final Checks check;
    private final CollectiveCalls collectives;
    private final CompositeCalls composites;
    private final Strings strings;
    private final Callbacks callbacks;
    private final long timeoutNanos;

    /** Kept so that a loop of receives makes no garbage. */
    private @Nullable MessageStatus lastStatus;

    Group(Session session) {
        this(session, session.world().engine().world());
    }

    private Group(Session session, Communicator group) {
        this.session = session;
        this.group = group;
        this.timeoutNanos = Operation.GROUP_TIMEOUT;
        this.calls = new PointToPoint(group);
        this.check = new Checks(group, session);
        this.callbacks = session.world().engine().callbacks;
        this.collectives = new CollectiveCalls(group, session.schedules(group), check, callbacks);
        this.strings = session.strings(group);
        this.composites = new CompositeCalls(group, collectives, check, strings, callbacks, timeoutNanos);
        if (!group.isWorld()) {
            // Each call keeps the checks reachable until it has posted its operation.
            group.closeWhenUnreachable(check);
        }
    }

    /** Creates a view with another timeout. */
    private Group(Group base, long timeoutNanos) {
        this.session = base.session;
        this.group = base.group;
        this.timeoutNanos = timeoutNanos;
        this.calls = new PointToPoint(group, timeoutNanos);
        this.check = base.check;
        this.callbacks = base.callbacks;
        this.collectives = new CollectiveCalls(base.collectives, timeoutNanos);
        this.strings = base.strings;
        this.composites = new CompositeCalls(group, collectives, check, strings, callbacks, timeoutNanos);
    }

    /** Returns a group that was made from this one, and so has its timeout. */
    private ProcessGroup derived(Communicator made) {
        return derived(new Group(session, made));
    }

    private ProcessGroup derived(Group fresh) {
        return timeoutNanos == Operation.GROUP_TIMEOUT ? fresh : new Group(fresh, timeoutNanos);
    }

    private Status status(Result result) {
        MessageStatus status = lastStatus;
        if (status == null || !status.describes(result)) {
            status = new MessageStatus(result);
            lastStatus = status;
        }
        return status;
    }

    private Request request(Operation posted) {
        try {
            return new OperationRequest(posted, callbacks);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    private NewTensorRequest receiveNew(int src, int tag, boolean blocking) {
        try {
            return new NewTensorRequest(calls.receiveNew(src, tag, blocking), callbacks);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    /** Makes a call that is not on the path of a message. */
    private <T> T call(Supplier<T> call) {
        try {
            return Exceptions.get(call);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    @Override
    public Communicator get() {
        return group;
    }

    @Override
    public int rank() {
        return group.rank();
    }

    @Override
    public int size() {
        return group.size();
    }

    @Override
    public int localRank() {
        return session.world().localRank();
    }

    @Override
    public int worldRank(int rank) {
        check.rank("worldRank", "rank", rank);
        return group.worldRank(rank);
    }

    @Override
    @NotInlined
    public void send(Tensor t, int dst, int tag) {
        check.destination("send", dst, tag);
        try (Unconfined out = Unconfined.of(check.readable("send", t), true)) {
            calls.send(out.region(), dst, tag);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    @Override
    @NotInlined
    public Status recv(Tensor t, int src, int tag) {
        check.source("recv", src, tag);
        try (Unconfined in = Unconfined.of(check.writable("recv", t), false)) {
            Result result = calls.receive(in.region(), src, tag);
            in.copyBack();
            return status(result);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    @Override
    @NotInlined
    public Request isend(Tensor t, int dst, int tag) {
        check.destination("isend", dst, tag);
        try {
            return request(calls.startSend(check.unconfined("isend", check.readable("isend", t)), dst, tag, false));
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    @Override
    @NotInlined
    public Request irecv(Tensor t, int src, int tag) {
        check.source("irecv", src, tag);
        try {
            return request(calls.startReceive(check.unconfined("irecv", check.writable("irecv", t)), src, tag, false));
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        }
    }

    @Override
    public Message recvNew(int src, int tag) {
        check.source("recvNew", src, tag);
        check.typesTravel("recvNew");
        return receiveNew(src, tag, true).finish();
    }

    @Override
    public MessageRequest irecvNew(int src, int tag) {
        check.source("irecvNew", src, tag);
        check.typesTravel("irecvNew");
        return receiveNew(src, tag, false);
    }

    /** Bytes need no type, so this works on every backend. */
    @Override
    public byte[] recvBytes(int src, int tag) {
        check.source("recvBytes", src, tag);
        return Blobs.unpack(receiveNew(src, tag, true).finish(), rank());
    }

    @Override
    public void sendString(String text, int dst, int tag) {
        check.destination("sendString", dst, tag);
        try {
            strings.send(
                    bytes -> calls.send(Tensor.wrap(bytes).region(), dst, tag),
                    Arguments.present(text, "the string"),
                    dst,
                    tag);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    @Override
    public String recvString(int src, int tag) {
        check.source("recvString", src, tag);
        Message message = receiveNew(src, tag, true).finish();
        return Exceptions.get(() -> strings.receive(
                () -> recvBytes(message.source(), message.tag()),
                Blobs.unpack(message, rank()),
                message.source(),
                message.tag()));
    }

    @Override
    public ValueRequest<byte[]> irecvBytes(int src, int tag) {
        check.source("irecvBytes", src, tag);
        NewTensorRequest request = receiveNew(src, tag, false);
        return new ValuedRequest<>(request.get(), callbacks, () -> Blobs.unpack(request.await(), rank()));
    }

    @Override
    public Request isendString(String text, int dst, int tag) {
        check.destination("isendString", dst, tag);
        check.oneMessage("isendString", strings, dst, tag);
        return isend(Tensor.wrap(strings.toUtf8("isendString", Arguments.present(text, "the string"))), dst, tag);
    }

    @Override
    public ValueRequest<String> irecvString(int src, int tag) {
        check.source("irecvString", src, tag);
        check.oneMessage("irecvString", strings, src, tag);
        NewTensorRequest request = receiveNew(src, tag, false);
        return new ValuedRequest<>(request.get(), callbacks, () -> {
            Message message = request.await();
            return strings.fromUtf8("irecvString", ByteBuffer.wrap(Blobs.unpack(message, rank())), message.source());
        });
    }

    @Override
    public Status probe(int src, int tag) {
        check.source("probe", src, tag);
        return new MessageStatus(call(() -> calls.probe(src, tag)));
    }

    @Override
    public Optional<Status> tryProbe(int src, int tag) {
        check.source("tryProbe", src, tag);
        return call(() -> calls.tryProbe(src, tag)).map(MessageStatus::new);
    }

    @Override
    public Status sendRecv(Tensor send, int dst, int sendTag, Tensor recv, int src, int recvTag) {
        check.destination("sendRecv", dst, sendTag);
        check.source("sendRecv", src, recvTag);
        try (Unconfined in = Unconfined.of(check.writable("sendRecv", recv), false);
                Unconfined out = Unconfined.of(check.readable("sendRecv", send), true)) {
            Result result = calls.sendRecv(out.region(), dst, sendTag, in.region(), src, recvTag);
            in.copyBack();
            return status(result);
        } catch (Failure failure) {
            throw Exceptions.of(failure);
        } finally {
            Reference.reachabilityFence(check);
        }
    }

    @Override
    public List<Request> batch(List<P2POp> ops) {
        List<P2POp> checked = new ArrayList<>(Arguments.present(ops, "the operations"));
        List<Region> regions = checked.stream().map(this::regionOf).toList();
        List<Operation> prepared = new ArrayList<>(checked.size());
        try {
            for (P2POp op : checked) {
                Region region = regions.get(prepared.size());
                prepared.add(
                        op.isSend
                                ? calls.prepareSend(region, op.peer, op.tag, false)
                                : calls.prepareReceive(region, op.peer, op.tag, false));
            }
        } catch (RuntimeException | Error e) {
            calls.discardAll(prepared);
            if (e instanceof Failure failure) {
                throw Exceptions.of(failure);
            }
            throw e;
        }
        calls.postAll(prepared);
        return prepared.stream().map(this::request).toList();
    }

    private Region regionOf(P2POp op) {
        if (Arguments.present(op, "an operation").isSend) {
            check.destination("batch", op.peer, op.tag);
            return check.unconfined("batch", check.readable("batch", op.tensor));
        }
        check.source("batch", op.peer, op.tag);
        return check.unconfined("batch", check.writable("batch", op.tensor));
    }

    @Override
    public void barrier() {
        collectives.barrier();
    }

    @Override
    public Request barrierAsync() {
        return collectives.barrierAsync();
    }

    @Override
    public void broadcast(Tensor t, int root) {
        collectives.broadcast(t, root, true);
    }

    @Override
    public Request broadcastAsync(Tensor t, int root) {
        return collectives.broadcast(t, root, false);
    }

    @Override
    public void allReduce(Tensor t, ReduceOp op) {
        collectives.allReduce(t, op);
    }

    @Override
    public Request allReduceAsync(Tensor t, ReduceOp op) {
        return collectives.allReduceAsync(t, op);
    }

    @Override
    public void reduce(Tensor t, ReduceOp op, int root) {
        collectives.reduce(t, op, root, true);
    }

    @Override
    public Request reduceAsync(Tensor t, ReduceOp op, int root) {
        return collectives.reduce(t, op, root, false);
    }

    @Override
    public void allGather(Tensor recv, Tensor send) {
        collectives.allGather(recv, send, true);
    }

    @Override
    public Request allGatherAsync(Tensor recv, Tensor send) {
        return collectives.allGather(recv, send, false);
    }

    @Override
    public void allGather(Tensor recv, Tensor send, long[] counts) {
        collectives.allGatherUneven(recv, send, counts, true);
    }

    @Override
    public Request allGatherAsync(Tensor recv, Tensor send, long[] counts) {
        return collectives.allGatherUneven(recv, send, counts, false);
    }

    @Override
    public void gather(@Nullable Tensor recv, Tensor send, int root) {
        collectives.gather(recv, send, root, true);
    }

    @Override
    public Request gatherAsync(@Nullable Tensor recv, Tensor send, int root) {
        return collectives.gather(recv, send, root, false);
    }

    @Override
    public void gather(@Nullable Tensor recv, Tensor send, long @Nullable [] counts, int root) {
        collectives.gatherUneven(recv, send, counts, root, true);
    }

    @Override
    public Request gatherAsync(@Nullable Tensor recv, Tensor send, long @Nullable [] counts, int root) {
        return collectives.gatherUneven(recv, send, counts, root, false);
    }

    @Override
    public void scatter(Tensor recv, @Nullable Tensor send, int root) {
        collectives.scatter(recv, send, root, true);
    }

    @Override
    public Request scatterAsync(Tensor recv, @Nullable Tensor send, int root) {
        return collectives.scatter(recv, send, root, false);
    }

    @Override
    public void scatter(Tensor recv, @Nullable Tensor send, long @Nullable [] counts, int root) {
        collectives.scatterUneven(recv, send, counts, root, true);
    }

    @Override
    public Request scatterAsync(Tensor recv, @Nullable Tensor send, long @Nullable [] counts, int root) {
        return collectives.scatterUneven(recv, send, counts, root, false);
    }

    @Override
    public void reduceScatter(Tensor recv, Tensor send, ReduceOp op) {
        collectives.reduceScatter(recv, send, op, true);
    }

    @Override
    public Request reduceScatterAsync(Tensor recv, Tensor send, ReduceOp op) {
        return collectives.reduceScatter(recv, send, op, false);
    }

    @Override
    public void allToAll(Tensor recv, Tensor send) {
        collectives.allToAll(recv, send, true);
    }

    @Override
    public Request allToAllAsync(Tensor recv, Tensor send) {
        return collectives.allToAll(recv, send, false);
    }

    @Override
    public void allToAll(Tensor recv, Tensor send, long[] recvCounts, long[] sendCounts) {
        collectives.allToAllUneven(recv, send, recvCounts, sendCounts, true);
    }

    @Override
    public Request allToAllAsync(Tensor recv, Tensor send, long[] recvCounts, long[] sendCounts) {
        return collectives.allToAllUneven(recv, send, recvCounts, sendCounts, false);
    }

    @Override
    public void allGather(Tensor recv, Tensor send, int dim) {
        collectives.allGatherAlong(recv, send, dim, true);
    }

    @Override
    public Request allGatherAsync(Tensor recv, Tensor send, int dim) {
        return collectives.allGatherAlong(recv, send, dim, false);
    }

    @Override
    public void gather(@Nullable Tensor recv, Tensor send, int root, int dim) {
        collectives.gatherAlong(recv, send, root, dim, true);
    }

    @Override
    public Request gatherAsync(@Nullable Tensor recv, Tensor send, int root, int dim) {
        return collectives.gatherAlong(recv, send, root, dim, false);
    }

    @Override
    public void scatter(Tensor recv, @Nullable Tensor send, int root, int dim) {
        collectives.scatterAlong(recv, send, root, dim, true);
    }

    @Override
    public Request scatterAsync(Tensor recv, @Nullable Tensor send, int root, int dim) {
        return collectives.scatterAlong(recv, send, root, dim, false);
    }

    @Override
    public void reduceScatter(Tensor recv, Tensor send, ReduceOp op, int dim) {
        collectives.reduceScatterAlong(recv, send, op, dim, true);
    }

    @Override
    public Request reduceScatterAsync(Tensor recv, Tensor send, ReduceOp op, int dim) {
        return collectives.reduceScatterAlong(recv, send, op, dim, false);
    }

    @Override
    public void reduceScatter(Tensor recv, Tensor send, long[] counts, ReduceOp op) {
        collectives.reduceScatterUneven(recv, send, counts, op, true);
    }

    @Override
    public Request reduceScatterAsync(Tensor recv, Tensor send, long[] counts, ReduceOp op) {
        return collectives.reduceScatterUneven(recv, send, counts, op, false);
    }

    @Override
    public void scan(Tensor t, ReduceOp op) {
        composites.scan(t, op, false, true);
    }

    @Override
    public Request scanAsync(Tensor t, ReduceOp op) {
        return composites.scan(t, op, false, false);
    }

    @Override
    public void exclusiveScan(Tensor t, ReduceOp op) {
        composites.scan(t, op, true, true);
    }

    @Override
    public Request exclusiveScanAsync(Tensor t, ReduceOp op) {
        return composites.scan(t, op, true, false);
    }

    @Override
    public void allReduceIndexed(Tensor values, Tensor indices, ReduceOp op) {
        composites.allReduceIndexed(values, indices, op, true);
    }

    @Override
    public Request allReduceIndexedAsync(Tensor values, Tensor indices, ReduceOp op) {
        return composites.allReduceIndexed(values, indices, op, false);
    }

    @Override
    public void allReduce(Tensor t, Combiner op) {
        composites.allReduce(t, op, true);
    }

    @Override
    public Request allReduceAsync(Tensor t, Combiner op) {
        return composites.allReduce(t, op, false);
    }

    @Override
    public void reduce(Tensor t, Combiner op, int root) {
        composites.reduce(t, op, root, true);
    }

    @Override
    public Request reduceAsync(Tensor t, Combiner op, int root) {
        return composites.reduce(t, op, root, false);
    }

    @Override
    public void scan(Tensor t, Combiner op) {
        composites.scan(t, op, true);
    }

    @Override
    public Request scanAsync(Tensor t, Combiner op) {
        return composites.scan(t, op, false);
    }

    @Override
    public Tensor broadcastNew(@Nullable Tensor t, int root) {
        return composites.broadcastNew(t, root, true).value();
    }

    @Override
    public ValueRequest<Tensor> broadcastNewAsync(@Nullable Tensor t, int root) {
        return composites.broadcastNew(t, root, false);
    }

    @Override
    public Tensor[] allGatherNew(Tensor send) {
        return composites.allGatherNew(send, true).value();
    }

    @Override
    public ValueRequest<Tensor[]> allGatherNewAsync(Tensor send) {
        return composites.allGatherNew(send, false);
    }

    @Override
    public Tensor[] gatherNew(Tensor send, int root) {
        return composites.gatherNew(send, root, true).value();
    }

    @Override
    public ValueRequest<Tensor[]> gatherNewAsync(Tensor send, int root) {
        return composites.gatherNew(send, root, false);
    }

    @Override
    public Tensor scatterNew(Tensor @Nullable [] send, int root) {
        return composites.scatterNew(send, root, true).value();
    }

    @Override
    public ValueRequest<Tensor> scatterNewAsync(Tensor @Nullable [] send, int root) {
        return composites.scatterNew(send, root, false);
    }

    @Override
    public Tensor[] allToAllNew(Tensor[] send) {
        return composites.allToAllNew(send, true).value();
    }

    @Override
    public ValueRequest<Tensor[]> allToAllNewAsync(Tensor[] send) {
        return composites.allToAllNew(send, false);
    }

    @Override
    public byte[] broadcastBytes(byte @Nullable [] bytes, int root) {
        return composites.broadcastBytes(bytes, root, true).value();
    }

    @Override
    public ValueRequest<byte[]> broadcastBytesAsync(byte @Nullable [] bytes, int root) {
        return composites.broadcastBytes(bytes, root, false);
    }

    @Override
    public String broadcastString(@Nullable String text, int root) {
        return composites.broadcastString(text, root, true).value();
    }

    @Override
    public ValueRequest<String> broadcastStringAsync(@Nullable String text, int root) {
        return composites.broadcastString(text, root, false);
    }

    @Override
    public List<byte[]> allGatherBytes(byte[] bytes) {
        return composites.allGatherBytes(bytes, true).value();
    }

    @Override
    public ValueRequest<List<byte[]>> allGatherBytesAsync(byte[] bytes) {
        return composites.allGatherBytes(bytes, false);
    }

    @Override
    public List<String> allGatherStrings(String text) {
        return composites.allGatherStrings(text, true).value();
    }

    @Override
    public ValueRequest<List<String>> allGatherStringsAsync(String text) {
        return composites.allGatherStrings(text, false);
    }

    @Override
    public ProcessGroup split(int color, int key) {
        return derived(call(() -> collectives.asOneCall(() -> collectives.algorithms.split(color, key, timeoutNanos))));
    }

    @Override
    public ProcessGroup shrink() {
        Communicator survivors = call(() -> collectives.algorithms.shrink(timeoutNanos));
        session.world().onShrunk(group, survivors);
        return derived(survivors);
    }

    @Override
    public ProcessGroup repair() {
        return successor(() -> session.world().repair(group, timeoutNanos));
    }

    @Override
    public ProcessGroup grow(int size) {
        if (size < size() || size > Setting.MAX_WORLD_SIZE) {
            throw new IllegalArgumentException(
                    group.who() + ": grow: the size is " + size + ", but must be from the present " + size() + " to "
                            + Setting.MAX_WORLD_SIZE + "; it counts the members and the newcomers together");
        }
        return successor(() -> session.world().grow(group, size, timeoutNanos));
    }

    private ProcessGroup successor(Supplier<World> next) {
        return derived(new Group(call(() -> session.succeed(next))));
    }

    @Override
    public int[] newcomers() {
        return group.isWorld() ? session.world().newcomers() : new int[0];
    }

    @Override
    public Optional<ProcessGroup> newGroup(int... ranks) {
        int[] members = Arguments.present(ranks, "the ranks").clone();
        check.members(members);
        return call(() -> session.newGroup(group, members)).map(this::derived);
    }

    @Override
    public ProcessGroup duplicate(String name) {
        check.name(name);
        return derived(call(() -> session.duplicate(group, name)));
    }

    @Override
    public ProcessGroup withTimeout(Duration timeout) {
        return new Group(this, check.timeout(timeout));
    }

    @Override
    public void close() {
        if (group.isWorld()) {
            Exceptions.run(session.world()::close);
        } else {
            group.closeSubgroup();
        }
    }

    @Override
    public void abort(Throwable cause) {
        session.world().abort(Arguments.present(cause, "the cause"));
    }

    @Override
    public String toString() {
        return "ProcessGroup(rank " + rank() + " of " + size() + " in " + group.label() + ")";
    }
}
