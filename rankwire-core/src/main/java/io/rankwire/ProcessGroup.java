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
 * first dimension; a one-dimensional tensor fits any shape.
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

    /** Sends bytes whose number the receiver need not know. The message is an {@link DType#INT8} tensor. */
    default void sendBytes(byte[] bytes, int dst, int tag) {
        send(Tensor.wrap(bytes), dst, tag);
    }

    /** Receives what {@link #sendBytes} sent. */
    byte[] recvBytes(int src, int tag);

    /**
     * Sends a string, as UTF-8. To a PyTorch rank and with tag 0, it goes as the {@code str} that {@code recv_object_list}
     * expects.
     *
     * @throws IllegalArgumentException if it has half a surrogate pair, as do the other calls that take a string
     */
    default void sendString(String text, int dst, int tag) {
        sendBytes(Blobs.encode(text), dst, tag);
    }

    /**
     * Receives what {@link #sendString} sent, or the one {@code str} of a PyTorch rank's {@code send_object_list}.
     *
     * @throws MismatchException if the bytes are not a string, as do the other calls that return one
     */
    default String recvString(int src, int tag) {
        return Blobs.decode(recvBytes(src, tag));
    }

    /** Returns the root's bytes on every rank. Off the root, the argument is ignored and may be null. */
    default byte[] broadcastBytes(byte @Nullable [] bytes, int root) {
        return Blobs.broadcast(this, bytes, root);
    }

    /**
     * Returns the root's string on every rank. Off the root, the argument is ignored and may be null. A PyTorch member calls
     * {@code broadcast_object_list} with one {@code str}.
     */
    default String broadcastString(@Nullable String text, int root) {
        return Blobs.decode(broadcastBytes(rank() == root ? Blobs.encode(text) : null, root));
    }

    /** Returns every rank's bytes, in rank order. Their numbers may differ. */
    default List<byte[]> allGatherBytes(byte[] bytes) {
        return Blobs.allGather(this, bytes);
    }

    /** Returns every rank's string, in rank order. A PyTorch member calls {@code all_gather_object} with a {@code str}. */
    default List<String> allGatherStrings(String text) {
        return allGatherBytes(Blobs.encode(text)).stream().map(Blobs::decode).toList();
    }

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
