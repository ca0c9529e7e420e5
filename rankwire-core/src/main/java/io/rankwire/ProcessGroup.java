package io.rankwire;

import java.util.List;
import java.util.Optional;

/**
 * Numbered ranks that pass tensors to each other. Get the group of all ranks, the world, from {@link Rankwire#init()}.
 *
 * <p>Every call is thread-safe, and every rank argument or result is a rank of this group. A message matches a receive
 * by group, source and tag; those that could match the same receive match in the order sent. The dtype and element count
 * of the two tensors must be equal, and so must their shapes unless one is one-dimensional. Otherwise the receive alone
 * fails, with a {@link MismatchException}.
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

    /** Sends and receives at once, and returns the receive's status. The two tensors may be the same one. */
    Status sendRecv(Tensor send, int dst, int sendTag, Tensor recv, int src, int recvTag);

    /** Sends and receives at once, with tag 0. */
    default Status sendRecv(Tensor send, int dst, Tensor recv, int src) {
        return sendRecv(send, dst, 0, recv, src, 0);
    }

    /** Starts the operations in order and returns their requests. If one of them is refused, none is started. */
    List<Request> batch(List<P2POp> ops);

    /** Waits until every rank of the group has called it. Collectives match by the order of their calls in a group. */
    void barrier();

    /** Starts a {@link #barrier()}. */
    Request barrierAsync();

    /**
     * Combines all the ranks' tensors element by element, and leaves the same result in each, bit for bit.
     *
     * @throws MismatchException on every rank, if they disagree on the collective, operator, dtype or element count
     */
    void allReduce(Tensor t, ReduceOp op);

    /** Starts an {@link #allReduce}. Until it ends, the tensor is guarded as for a receive. */
    Request allReduceAsync(Tensor t, ReduceOp op);

    /**
     * Makes a group of the given ranks, numbered in the order given. It never waits: the nth call with the same list on
     * this group names the same new group on every rank.
     *
     * @return the group, or nothing on a rank that is not in it; such a rank need not call
     */
    Optional<ProcessGroup> newGroup(int... ranks);

    /**
     * Leaves the group. Peers' receives that can no longer match fail, and this rank's unmatched receives are cancelled.
     *
     * <p>Closing the world closes its subgroups too, and waits, up to the timeout, until what this rank sent has been
     * delivered. A JVM that exits does that by itself. Closing a subgroup does not wait and affects no other group.
     */
    @Override
    void close();

    /**
     * Leaves the world at once, whichever of its groups this is called on. Pending operations fail, nothing more is
     * delivered, and peers get a {@link PeerLostException} that quotes the cause.
     */
    void abort(Throwable cause);
}
