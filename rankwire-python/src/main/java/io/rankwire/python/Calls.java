package io.rankwire.python;

import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;

/** The messages and collectives. A blocking one gives the source of its message, or 0; any other, the number of its request. */
final class Calls {
    private Calls() {}

    static long run(Op op, Arguments in, Caller caller) {
        return run(op, in.nextGroup(), in.nextFlag(), in, caller);
    }

    private static long run(Op op, ProcessGroup group, boolean blocking, Arguments in, Caller caller) {
        return switch (op) {
            case ON_GPU -> run(in.nextOnGpu(group.rank()), group, blocking, in, caller);
            case SEND -> send(group, blocking, in.nextTensor(), in.nextInt(), in.nextInt());
            case RECV ->
                blocking
                        ? group.recv(in.nextTensor(), in.nextInt(), in.nextInt())
                                .source()
                        : Requests.add(group.irecv(in.nextTensor(), in.nextInt(), in.nextInt()));
            case RECV_GUARDED -> Requests.addUnlessArrived(group.irecv(in.nextTensor(), in.nextInt(), in.nextInt()));
            case RECV_NEW -> receiveNew(group, in.nextInt(), in.nextInt(), caller);
            default -> {
                if (!blocking) {
                    yield Requests.add(start(op, group, in));
                }
                complete(op, group, in);
                yield 0;
            }
        };
    }

    private static long send(ProcessGroup group, boolean blocking, Tensor tensor, int dst, int tag) {
        if (blocking) {
            group.send(tensor, dst, tag);
            return 0;
        }
        Request request = group.isend(tensor, dst, tag);
        return Requests.hasSucceeded(request) ? 0 : Requests.add(request);
    }

    /** Returns the new tensor's address, and leaves the ordinal of its dtype and its shape as the caller's text. */
    @SuppressWarnings("EnumOrdinal")
    private static long receiveNew(ProcessGroup group, int src, int tag, Caller caller) {
        Tensor tensor = group.recvNew(src, tag).tensor();
        StringBuilder text = new StringBuilder().append(tensor.dtype().ordinal());
        for (long length : tensor.shape()) {
            text.append(' ').append(length);
        }
        caller.text = text.toString();
        return Allocations.add(tensor);
    }

    private static void complete(Op op, ProcessGroup group, Arguments in) {
        switch (op) {
            case BARRIER -> group.barrier();
            case BROADCAST -> group.broadcast(in.nextTensor(), in.nextInt());
            case ALL_REDUCE -> group.allReduce(in.nextTensor(), in.nextOperator());
            case REDUCE -> group.reduce(in.nextTensor(), in.nextOperator(), in.nextInt());
            default -> complete(op, group, in.nextPair(), in);
        }
    }

    private static void complete(Op op, ProcessGroup group, Arguments.Pair pair, Arguments in) {
        Tensor recv = pair.output();
        Tensor send = pair.input();
        switch (op) {
            case GATHER -> group.gather(recv, send, in.nextInt());
            case SCATTER -> group.scatter(recv, send, in.nextInt());
            case REDUCE_SCATTER -> group.reduceScatter(recv, send, in.nextOperator());
            case ALL_GATHER -> group.allGather(recv, send);
            case UNEVEN_ALL_GATHER -> group.allGather(recv, send, in.nextCounts());
            case ALL_TO_ALL -> group.allToAll(recv, send);
            default -> group.allToAll(recv, send, in.nextCounts(), in.nextCounts());
        }
    }

    private static Request start(Op op, ProcessGroup group, Arguments in) {
        return switch (op) {
            case BARRIER -> group.barrierAsync();
            case BROADCAST -> group.broadcastAsync(in.nextTensor(), in.nextInt());
            case ALL_REDUCE -> group.allReduceAsync(in.nextTensor(), in.nextOperator());
            case REDUCE -> group.reduceAsync(in.nextTensor(), in.nextOperator(), in.nextInt());
            default -> start(op, group, in.nextPair(), in);
        };
    }

    private static Request start(Op op, ProcessGroup group, Arguments.Pair pair, Arguments in) {
        Tensor recv = pair.output();
        Tensor send = pair.input();
        return switch (op) {
            case GATHER -> group.gatherAsync(recv, send, in.nextInt());
            case SCATTER -> group.scatterAsync(recv, send, in.nextInt());
            case REDUCE_SCATTER -> group.reduceScatterAsync(recv, send, in.nextOperator());
            case ALL_GATHER -> group.allGatherAsync(recv, send);
            case UNEVEN_ALL_GATHER -> group.allGatherAsync(recv, send, in.nextCounts());
            case ALL_TO_ALL -> group.allToAllAsync(recv, send);
            default -> group.allToAllAsync(recv, send, in.nextCounts(), in.nextCounts());
        };
    }
}
