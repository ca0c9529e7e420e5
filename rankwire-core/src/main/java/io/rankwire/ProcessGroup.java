package io.rankwire;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Numbered ranks that pass tensors to each other. Get the group of all ranks, the world, from {@link Rankwire#init()}.
 *
 * <p>Every call is thread-safe, and every rank argument or result is a rank of this group. A message matches a receive
 * by group, source and tag; those that could match the same receive match in the order sent. The dtype and element count
 * of the two tensors must be equal, and so must their shapes unless one is one-dimensional. Otherwise the receive alone
 * fails, with a {@link MismatchException}.
 *
 * <p>Collectives match by the order of their calls within a group, may overlap, and never meet other messages. If the ranks
 * disagree on the call, root, operator, dtype, count or shape, all throw {@link MismatchException}, no tensor changes, and the
 * group works on. A death, a timeout or an interrupt fails a collective on every rank that has not finished it, and the
 * group's later ones, until {@link #shrink}. So does a call from a second thread while another is inside one. Parts are stacked or joined along the
 * first dimension, unless the call takes another; a one-dimensional tensor fits any shape.
 *
 * <p>A call that waits may throw {@link PeerLostException}, {@link DeadlockException}, {@link WaitTimeoutException} or
 * {@link WaitInterruptedException}. A call whose name starts with {@code i} or ends in {@code Async} never waits for a
 * peer, and refuses a tensor over a confined arena because another thread may move its bytes.
 *
 * <p>Programs do not implement this interface.
 */
public interface ProcessGroup extends AutoCloseable {
    /** As a source, matches a message from any rank of the group. */
    int ANY_SOURCE = Integer.MIN_VALUE;

    /** As a receive's tag, matches a message with any tag. Real tags are 0 or more. */
    int ANY_TAG = Integer.MIN_VALUE;

    /** Returns this rank's number in the group, from 0 to {@code size() - 1}. */
    int rank();

    /** Returns the number of ranks in the group. */
    int size();

    /** Returns this process's number among the world's ranks on its host. It is the same in every group. */
    int localRank();

    /** Translates a rank of this group to the same process's rank in the world. */
    int worldRank(int rank);

    /**
     * Sends a tensor, and returns once it may be reused. That is before the receive is posted if the message fits the
     * receiver's {@linkplain Options.Builder#unmatchedBudget budget}. If this throws, the tensor is free again and a
     * receive that had matched the message fails.
     */
    void send(Tensor t, int dst, int tag);

    /** Sends with tag 0. */
    default void send(Tensor t, int dst) {
        send(t, dst, 0);
    }

    /**
     * Receives a message into a tensor. After a timeout or an interrupt the receive is withdrawn, unless a message has
     * matched it: then it finishes.
     */
    Status recv(Tensor t, int src, int tag);

    /** Receives with tag 0. */
    default Status recv(Tensor t, int src) {
        return recv(t, src, 0);
    }

    /**
     * Starts a send. Until it ends, writing to the tensor waits.
     *
     * @throws TensorInUseException if a receive into the same bytes is pending
     */
    Request isend(Tensor t, int dst, int tag);

    /** Starts a send with tag 0. */
    default Request isend(Tensor t, int dst) {
        return isend(t, dst, 0);
    }

    /**
     * Starts a receive. Until it ends, reading or writing the tensor waits. If the tensor is still being sent, that peer
     * gets the old values.
     *
     * @throws TensorInUseException if a receive into the same bytes is pending, which it is until the program has seen
     *     it end
     */
    Request irecv(Tensor t, int src, int tag);

    /** Starts a receive with tag 0. */
    default Request irecv(Tensor t, int src) {
        return irecv(t, src, 0);
    }

    /** Receives a message into a new tensor of the sender's dtype and shape. */
    Message recvNew(int src, int tag);

    /** Receives into a new tensor with tag 0. */
    default Message recvNew(int src) {
        return recvNew(src, 0);
    }

    /** Starts a receive into a new tensor of the sender's dtype and shape. */
    MessageRequest irecvNew(int src, int tag);

    /** Starts a receive into a new tensor with tag 0. */
    default MessageRequest irecvNew(int src) {
        return irecvNew(src, 0);
    }

    /** Waits for a message that a receive with this source and tag would match, and describes it without taking it. */
    Status probe(int src, int tag);

    /** Probes with tag 0. */
    default Status probe(int src) {
        return probe(src, 0);
    }

    /**
     * Describes a message that a receive with this source and tag would match now, if there is one.
     *
     * @throws PeerLostException if there is none and such a receive would fail
     */
    Optional<Status> tryProbe(int src, int tag);

    /** Probes with tag 0, without waiting. */
    default Optional<Status> tryProbe(int src) {
        return tryProbe(src, 0);
    }

    /**
     * Sends and receives at once, and returns the receive's status. The two tensors may be the same one. If it throws, one
     * half may have happened; {@link #batch} tells the two apart.
     */
    Status sendRecv(Tensor send, int dst, int sendTag, Tensor recv, int src, int recvTag);

    /** Sends and receives at once, with tag 0. */
    default Status sendRecv(Tensor send, int dst, Tensor recv, int src) {
        return sendRecv(send, dst, 0, recv, src, 0);
    }

    /** Starts the operations in order and returns their requests. If one of them is refused, none is started. */
    List<Request> batch(List<P2POp> ops);

    /** Waits until every rank of the group has called it. */
    void barrier();

    /** Starts a {@link #barrier()}. */
    Request barrierAsync();

    /** Copies the root's tensor into every other rank's. */
    void broadcast(Tensor t, int root);

    /** Starts {@link #broadcast(Tensor, int)}. */
    Request broadcastAsync(Tensor t, int root);

    /** Combines all the ranks' tensors element by element, and leaves the same result in each, bit for bit. */
    void allReduce(Tensor t, ReduceOp op);

    /** Starts {@link #allReduce(Tensor, ReduceOp)}. */
    Request allReduceAsync(Tensor t, ReduceOp op);

    /** Combines all the ranks' tensors element by element into the root's. The others stay unchanged. */
    void reduce(Tensor t, ReduceOp op, int root);

    /** Starts {@link #reduce(Tensor, ReduceOp, int)}. */
    Request reduceAsync(Tensor t, ReduceOp op, int root);

    /**
     * Gives every rank all the ranks' {@code send} tensors, in rank order. So {@code recv} holds {@code size()} times
     * as many elements, and {@code send} may be this rank's slice of it.
     */
    void allGather(Tensor recv, Tensor send);

    /** Starts {@link #allGather(Tensor, Tensor)}. */
    Request allGatherAsync(Tensor recv, Tensor send);

    /** Gathers tensors of different sizes on every rank: rank i sends {@code counts[i]} elements, which may be 0. */
    void allGather(Tensor recv, Tensor send, long[] counts);

    /** Starts {@link #allGather(Tensor, Tensor, long[])}. */
    Request allGatherAsync(Tensor recv, Tensor send, long[] counts);

    /**
     * Gives the root all the ranks' {@code send} tensors, in rank order. Off the root, {@code recv} is ignored and may
     * be null.
     */
    void gather(@Nullable Tensor recv, Tensor send, int root);

    /** Starts {@link #gather(Tensor, Tensor, int)}. */
    Request gatherAsync(@Nullable Tensor recv, Tensor send, int root);

    /**
     * Gathers tensors of different sizes: rank i sends {@code counts[i]} elements. Off the root, {@code recv} and
     * {@code counts} are ignored and may be null.
     */
    void gather(@Nullable Tensor recv, Tensor send, long @Nullable [] counts, int root);

    /** Starts {@link #gather(Tensor, Tensor, long[], int)}. */
    Request gatherAsync(@Nullable Tensor recv, Tensor send, long @Nullable [] counts, int root);

    /**
     * Cuts the root's {@code send} into equal parts, and gives part i to rank i. Off the root, {@code send} is ignored
     * and may be null.
     */
    void scatter(Tensor recv, @Nullable Tensor send, int root);

    /** Starts {@link #scatter(Tensor, Tensor, int)}. */
    Request scatterAsync(Tensor recv, @Nullable Tensor send, int root);

    /**
     * Scatters parts of different sizes: rank i gets {@code counts[i]} elements. Off the root, {@code send} and {@code
     * counts} are ignored and may be null.
     */
    void scatter(Tensor recv, @Nullable Tensor send, long @Nullable [] counts, int root);

    /** Starts {@link #scatter(Tensor, Tensor, long[], int)}. */
    Request scatterAsync(Tensor recv, @Nullable Tensor send, long @Nullable [] counts, int root);

    /**
     * Combines all the ranks' {@code send} tensors, and gives part i of the result to rank i. So {@code send} holds
     * {@code size()} times as many elements, and {@code recv} may be this rank's slice of it.
     */
    void reduceScatter(Tensor recv, Tensor send, ReduceOp op);

    /** Starts {@link #reduceScatter(Tensor, Tensor, ReduceOp)}. */
    Request reduceScatterAsync(Tensor recv, Tensor send, ReduceOp op);

    /**
     * Cuts both tensors into equal parts. Part j of rank i's {@code send} becomes part i of rank j's {@code recv}.
     */
    void allToAll(Tensor recv, Tensor send);

    /** Starts {@link #allToAll(Tensor, Tensor)}. */
    Request allToAllAsync(Tensor recv, Tensor send);

    /**
     * Sends {@code sendCounts[i]} elements to rank i and receives {@code recvCounts[i]} from it, each part following
     * the last.
     */
    void allToAll(Tensor recv, Tensor send, long[] recvCounts, long[] sendCounts);

    /** Starts {@link #allToAll(Tensor, Tensor, long[], long[])}. */
    Request allToAllAsync(Tensor recv, Tensor send, long[] recvCounts, long[] sendCounts);

    /**
     * Joins all the ranks' {@code send} tensors along a dimension, on every rank. So {@code recv} has the shape of
     * {@code send}, with that dimension {@code size()} times as long. A negative one counts from the last.
     */
    void allGather(Tensor recv, Tensor send, int dim);

    /** Starts {@link #allGather(Tensor, Tensor, int)}. */
    Request allGatherAsync(Tensor recv, Tensor send, int dim);

    /**
     * Like {@link #allGather(Tensor, Tensor, int)}, on the root only. Elsewhere {@code recv} is ignored and may be
     * null.
     */
    void gather(@Nullable Tensor recv, Tensor send, int root, int dim);

    /** Starts {@link #gather(Tensor, Tensor, int, int)}. */
    Request gatherAsync(@Nullable Tensor recv, Tensor send, int root, int dim);

    /**
     * Cuts the root's {@code send} along a dimension, and gives part i to rank i. Off the root, {@code send} is
     * ignored and may be null.
     */
    void scatter(Tensor recv, @Nullable Tensor send, int root, int dim);

    /** Starts {@link #scatter(Tensor, Tensor, int, int)}. */
    Request scatterAsync(Tensor recv, @Nullable Tensor send, int root, int dim);

    /**
     * Combines all the ranks' {@code send} tensors, cuts the result along a dimension, and gives part i to rank i.
     */
    void reduceScatter(Tensor recv, Tensor send, ReduceOp op, int dim);

    /** Starts {@link #reduceScatter(Tensor, Tensor, ReduceOp, int)}. */
    Request reduceScatterAsync(Tensor recv, Tensor send, ReduceOp op, int dim);

    /**
     * Combines all the ranks' {@code send} tensors, and gives rank i the next {@code counts[i]} elements of the
     * result.
     */
    void reduceScatter(Tensor recv, Tensor send, long[] counts, ReduceOp op);

    /** Starts {@link #reduceScatter(Tensor, Tensor, long[], ReduceOp)}. */
    Request reduceScatterAsync(Tensor recv, Tensor send, long[] counts, ReduceOp op);

    /** Leaves in rank i's tensor the combination of those of the ranks 0 to i. */
    void scan(Tensor t, ReduceOp op);

    /** Starts {@link #scan(Tensor, ReduceOp)}. */
    Request scanAsync(Tensor t, ReduceOp op);

    /**
     * Leaves in rank i's tensor the combination of those of the ranks before i. Rank 0 gets the operator's identity,
     * such as 0 for {@code SUM} and the greatest value for {@code MIN}. {@code AVG} has none, and is refused.
     */
    void exclusiveScan(Tensor t, ReduceOp op);

    /** Starts {@link #exclusiveScan(Tensor, ReduceOp)}. */
    Request exclusiveScanAsync(Tensor t, ReduceOp op);

    /**
     * Finds the {@code MIN} or {@code MAX} of all the ranks' values, element by element, and gives every rank that
     * value and the index that came with it. The indices are {@link DType#INT64}. NaN wins, and the lower index wins a
     * tie.
     */
    void allReduceIndexed(Tensor values, Tensor indices, ReduceOp op);

    /** Starts {@link #allReduceIndexed(Tensor, Tensor, ReduceOp)}. */
    Request allReduceIndexedAsync(Tensor values, Tensor indices, ReduceOp op);

    /**
     * Combines all the ranks' tensors with the program's own operator, which rank 0 applies, and gives all the result.
     */
    void allReduce(Tensor t, Combiner op);

    /** Starts {@link #allReduce(Tensor, Combiner)}. */
    Request allReduceAsync(Tensor t, Combiner op);

    /** Combines all the ranks' tensors into the root's, with the program's own operator, which the root applies. */
    void reduce(Tensor t, Combiner op, int root);

    /** Starts {@link #reduce(Tensor, Combiner, int)}. */
    Request reduceAsync(Tensor t, Combiner op, int root);

    /** Like {@link #scan(Tensor, ReduceOp)} with the program's own operator, which rank 0 applies. */
    void scan(Tensor t, Combiner op);

    /** Starts {@link #scan(Tensor, Combiner)}. */
    Request scanAsync(Tensor t, Combiner op);

    /**
     * Returns a new copy of the root's tensor on every rank. Off the root, the argument is ignored and may be null.
     */
    Tensor broadcastNew(@Nullable Tensor t, int root);

    /** Starts {@link #broadcastNew(Tensor, int)}. */
    ValueRequest<Tensor> broadcastNewAsync(@Nullable Tensor t, int root);

    /** Returns new copies of all the ranks' tensors, in rank order. Their shapes and dtypes may differ. */
    Tensor[] allGatherNew(Tensor send);

    /** Starts {@link #allGatherNew(Tensor)}. */
    ValueRequest<Tensor[]> allGatherNewAsync(Tensor send);

    /** Like {@link #allGatherNew}, on the root only. Elsewhere the array is empty. */
    Tensor[] gatherNew(Tensor send, int root);

    /** Starts {@link #gatherNew(Tensor, int)}. */
    ValueRequest<Tensor[]> gatherNewAsync(Tensor send, int root);

    /**
     * Returns on rank i a new copy of the root's {@code send[i]}. Off the root, the array is ignored and may be null.
     */
    Tensor scatterNew(Tensor @Nullable [] send, int root);

    /** Starts {@link #scatterNew(Tensor[], int)}. */
    ValueRequest<Tensor> scatterNewAsync(Tensor @Nullable [] send, int root);

    /** Sends {@code send[i]} to rank i, and returns what each rank sent to this one, as new tensors in rank order. */
    Tensor[] allToAllNew(Tensor[] send);

    /** Starts {@link #allToAllNew(Tensor[])}. */
    ValueRequest<Tensor[]> allToAllNewAsync(Tensor[] send);

    /** Returns the combination of all the ranks' numbers, which travel as {@link DType#INT64}. */
    default long allReduce(long value, ReduceOp op) {
        long[] values = {value};
        allReduce(Tensor.wrap(values), op);
        return values[0];
    }

    /** Returns the combination of the numbers of this rank and those before it. */
    default long scan(long value, ReduceOp op) {
        long[] values = {value};
        scan(Tensor.wrap(values), op);
        return values[0];
    }

    /** Returns the combination of the numbers of the ranks before this one, or on rank 0 the operator's identity. */
    default long exclusiveScan(long value, ReduceOp op) {
        long[] values = {value};
        exclusiveScan(Tensor.wrap(values), op);
        return values[0];
    }

    /** Returns the root's number. */
    default long broadcast(long value, int root) {
        long[] values = {value};
        broadcast(Tensor.wrap(values), root);
        return values[0];
    }

    /** Returns every rank's number, in rank order. */
    default long[] allGather(long value) {
        long[] values = new long[size()];
        allGather(Tensor.wrap(values), Tensor.wrap(new long[] {value}));
        return values;
    }

    /** Returns the combination of all the ranks' numbers, which travel as {@link DType#FLOAT64}. */
    default double allReduce(double value, ReduceOp op) {
        double[] values = {value};
        allReduce(Tensor.wrap(values), op);
        return values[0];
    }

    /** Returns the combination of the numbers of this rank and those before it. */
    default double scan(double value, ReduceOp op) {
        double[] values = {value};
        scan(Tensor.wrap(values), op);
        return values[0];
    }

    /** Returns the combination of the numbers of the ranks before this one, or on rank 0 the operator's identity. */
    default double exclusiveScan(double value, ReduceOp op) {
        double[] values = {value};
        exclusiveScan(Tensor.wrap(values), op);
        return values[0];
    }

    /** Returns the root's number. */
    default double broadcast(double value, int root) {
        double[] values = {value};
        broadcast(Tensor.wrap(values), root);
        return values[0];
    }

    /** Returns every rank's number, in rank order. */
    default double[] allGather(double value) {
        double[] values = new double[size()];
        allGather(Tensor.wrap(values), Tensor.wrap(new double[] {value}));
        return values;
    }

    /** Sends bytes whose number the receiver need not know. The message is an {@link DType#INT8} tensor. */
    default void sendBytes(byte[] bytes, int dst, int tag) {
        send(Tensor.wrap(bytes), dst, tag);
    }

    /** Receives what {@link #sendBytes} sent. */
    byte[] recvBytes(int src, int tag);

    /** Starts {@link #sendBytes} with a copy of the bytes. */
    default Request isendBytes(byte[] bytes, int dst, int tag) {
        return isend(Tensor.wrap(Arguments.present(bytes, "the bytes").clone()), dst, tag);
    }

    /** Starts {@link #recvBytes}. */
    ValueRequest<byte[]> irecvBytes(int src, int tag);

    /**
     * Sends a string, as UTF-8. To a PyTorch rank and with tag 0, it goes as the {@code str} that {@code recv_object_list}
     * expects.
     *
     * @throws IllegalArgumentException if it has half a surrogate pair, as do the other calls that take a string
     */
    void sendString(String text, int dst, int tag);

    /** Starts {@link #sendString}. To a PyTorch rank it needs a tag other than 0. */
    Request isendString(String text, int dst, int tag);

    /**
     * Receives what {@link #sendString} sent, or the one {@code str} of a PyTorch rank's {@code send_object_list}.
     *
     * @throws MismatchException if the bytes are not a string, as do the other calls that return one
     */
    String recvString(int src, int tag);

    /** Starts {@link #recvString}. From a PyTorch rank it needs a tag other than 0. */
    ValueRequest<String> irecvString(int src, int tag);

    /** Returns the root's bytes on every rank. Off the root, the argument is ignored and may be null. */
    byte[] broadcastBytes(byte @Nullable [] bytes, int root);

    /** Starts {@link #broadcastBytes} with a copy of the bytes. */
    ValueRequest<byte[]> broadcastBytesAsync(byte @Nullable [] bytes, int root);

    /**
     * Returns the root's string on every rank. Off the root, the argument is ignored and may be null. A PyTorch member calls
     * {@code broadcast_object_list} with one {@code str}.
     */
    String broadcastString(@Nullable String text, int root);

    /** Starts {@link #broadcastString}. */
    ValueRequest<String> broadcastStringAsync(@Nullable String text, int root);

    /** Returns every rank's bytes, in rank order. Their numbers may differ. */
    List<byte[]> allGatherBytes(byte[] bytes);

    /** Starts {@link #allGatherBytes} with a copy of the bytes. */
    ValueRequest<List<byte[]>> allGatherBytesAsync(byte[] bytes);

    /** Returns every rank's string, in rank order. A PyTorch member calls {@code all_gather_object} with a {@code str}. */
    List<String> allGatherStrings(String text);

    /** Starts {@link #allGatherStrings}. */
    ValueRequest<List<String>> allGatherStringsAsync(String text);

    /**
     * Makes a group of the given ranks, numbered in the order given. It never waits: the nth call with the same list on
     * this group names the same new group on every rank.
     *
     * @return the group, or nothing on a rank that is not in it; such a rank need not call
     */
    Optional<ProcessGroup> newGroup(int... ranks);

    /**
     * Makes a group of the same ranks, whose messages and collectives never meet this one's, such as one for each thread. Reports
     * show its name. It never waits: the nth call with the same name on this group names the same new group on every rank.
     */
    ProcessGroup duplicate(String name);

    /**
     * Returns a view of this group with another timeout, for its calls, their requests and the groups made from it. With
     * {@code ChronoUnit.FOREVER.getDuration()} there is none, and a lost peer or a deadlock still ends a wait. It is the same group
     * in all else, so ranks need not agree on it, and closing it closes this.
     */
    ProcessGroup withTimeout(Duration timeout);

    /**
     * Divides the group. It is a collective: the ranks that give the same colour form a new group, in which they are
     * numbered by their keys, and ranks with equal keys in their present order.
     */
    ProcessGroup split(int color, int key);

    /**
     * Returns a new group of the ranks that are left, in their present order, whose collectives work. Every one of them
     * calls this after a {@link PeerLostException} or another failed collective, and all get the same group. A rank that
     * dies at the last moment may still be in it; then its first collective fails, and it can be shrunk in turn.
     *
     * @throws RankwireException if this rank was given up, or the ranks that are out of reach may be the larger side of a
     *     split network
     */
    ProcessGroup shrink();

    /**
     * Returns a new world of the same size and numbers, with a replacement in each lost place. Every rank that is left calls
     * this after a {@link PeerLostException}. A replacement is a new process with the lost {@code RANK}, whose
     * {@link Rankwire#init()} returns the same world. If more ranks are lost meanwhile, it waits for their replacements too.
     *
     * <p>Call it on the newest world, or on what {@link #shrink} has made of that, and make subgroups again from the result.
     * The old groups work on among the survivors until the next repair or growth. Closing the newest world, or the one from
     * {@code init}, closes them all.
     *
     * @throws WaitTimeoutException on all survivors, if a replacement has not come within this group's timeout. They may
     *     then call this again, or {@link #shrink}
     * @throws RankwireException if this rank was given up, or the ranks that are out of reach may be the larger side of a
     *     split network. It has then left the job
     */
    ProcessGroup repair();

    /**
     * Returns a new world of the given size, in which the members keep their numbers. All of them call this. Each newcomer
     * calls {@link Rankwire#init()} with a {@code RANK} from {@link #size()} up, and the new {@code WORLD_SIZE}. The rest is
     * as for {@link #repair}.
     *
     * @throws PeerLostException if a member is lost; repair or shrink the group first
     */
    ProcessGroup grow(int size);

    /**
     * Returns the ranks that this world gained by {@link #repair} or {@link #grow}, in ascending order. All its members get
     * the same, the newcomers too. It is empty for a job's first world, and for subgroups.
     */
    int[] newcomers();

    /**
     * Leaves the group. Peers' receives that can no longer match fail, and this rank's unmatched receives are cancelled.
     *
     * <p>Closing the world closes its subgroups too, and waits, up to the timeout, until what this rank sent has been
     * delivered. It waits for running callbacks too. A JVM that exits does all that by itself. Closing a subgroup does not
     * wait and affects no other group.
     *
     * @throws RankwireException if a send was never delivered, and the program has been given no error about its receiver.
     *     The world is closed all the same.
     */
    @Override
    void close();

    /**
     * Leaves the world at once, whichever of its groups this is called on. Pending operations fail, nothing more is
     * delivered, and peers get a {@link PeerLostException} that quotes the cause.
     */
    void abort(Throwable cause);
}
