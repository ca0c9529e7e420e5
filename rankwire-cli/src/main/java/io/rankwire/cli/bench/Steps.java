package io.rankwire.cli.bench;

import io.rankwire.ProcessGroup;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.util.function.IntFunction;

/**
 * What a rank does in one step of each operation, and the result that it expects. Messages pass between each rank of
 * the lower half and its match in the upper half, so that on two hosts all cross the network. Rank 0 is the root.
 * benchmarks/cases.c and cases.py take the same steps.
 */
final class Steps {
    private final ProcessGroup world;
    private final Case subject;
    private final CaseTensors tensors;
    private final int rank;
    private final int peer;
    private final long count;
    private final long part;

    private Steps(ProcessGroup world, Case subject, CaseTensors tensors) {
        this.world = world;
        this.subject = subject;
        this.tensors = tensors;
        int half = world.size() / 2;
        rank = world.rank();
        peer = rank < half ? rank + half : rank - half;
        count = subject.count();
        part = count / world.size();
    }

    static Runnable of(ProcessGroup world, Case subject, CaseTensors tensors) {
        boolean unpaired = world.size() % 2 == 1 && world.rank() == world.size() - 1;
        if (unpaired && subject.operation().isBetweenPairs()) {
            return () -> {};
        }
        Steps steps = new Steps(world, subject, tensors);
        return switch (subject.operation()) {
            case PINGPONG -> steps.pingPong();
            case ONEWAY -> steps.oneWay();
            case WINDOW -> steps.window();
            case BARRIER -> world::barrier;
            case EXCHANGE -> steps.onFreshData(steps.exchange());
            case ALLREDUCE -> steps.onFreshData(steps.allReduce());
            case BROADCAST -> steps.onFreshData(steps.broadcast());
            case REDUCE -> steps.onFreshData(steps.reduce());
            case ALLGATHER -> steps.onFreshData(steps.allGather());
            case GATHER -> steps.onFreshData(steps.gather());
            case SCATTER -> steps.onFreshData(steps.scatter());
            case REDUCESCATTER -> steps.onFreshData(steps.reduceScatter());
            case ALLTOALL -> steps.onFreshData(steps.allToAll());
        };
    }

    private Runnable onFreshData(Runnable call) {
        return () -> {
            tensors.writeInputs();
            call.run();
            tensors.readOutputs();
        };
    }

    private Runnable pingPong() {
        Tensor out = tensors.input(count);
        Tensor in = tensors.expect(tensors.output(count), Values.of(peer));
        return rank < peer ? sendThenReceive(out, in) : receiveThenSend(in, out);
    }

    private Runnable oneWay() {
        return rank < peer
                ? sendThenReceive(tensors.input(count), tensors.receipt())
                : receiveThenSend(tensors.expect(tensors.output(count), Values.of(peer)), tensors.receipt());
    }

    private Runnable sendThenReceive(Tensor out, Tensor in) {
        return () -> {
            tensors.writeInputs();
            world.send(out, peer);
            world.recv(in, peer);
            tensors.readOutputs();
        };
    }

    private Runnable receiveThenSend(Tensor in, Tensor out) {
        return () -> {
            world.recv(in, peer);
            tensors.readOutputs();
            tensors.writeInputs();
            world.send(out, peer);
        };
    }

    private Runnable exchange() {
        Tensor out = tensors.input(count);
        Tensor in = tensors.expect(tensors.output(count), Values.of(peer));
        return () -> Request.awaitAll(world.isend(out, peer), world.irecv(in, peer));
    }

    private Runnable window() {
        Tensor[] slots = new Tensor[subject.operationsPerStep()];
        Request[] requests = new Request[slots.length];
        Tensor receipt = tensors.receipt();
        for (int i = 0; i < slots.length; i++) {
            slots[i] = rank < peer ? tensors.input(count) : tensors.expect(tensors.output(count), Values.of(peer));
        }
        return () -> {
            tensors.writeInputs();
            for (int i = 0; i < slots.length; i++) {
                requests[i] = rank < peer ? world.isend(slots[i], peer, i) : world.irecv(slots[i], peer, i);
            }
            Request.awaitAll(requests);
            tensors.readOutputs();
            if (rank < peer) {
                world.recv(receipt, peer);
            } else {
                world.send(receipt, peer);
            }
        };
    }

    private Runnable allReduce() {
        Tensor t = tensors.expect(tensors.inPlace(count), Values.sumOf(world.size()));
        return () -> world.allReduce(t, ReduceOp.SUM);
    }

    private Runnable broadcast() {
        Tensor t = tensors.expect(rank == 0 ? tensors.input(count) : tensors.output(count), Values.of(0));
        return () -> world.broadcast(t, 0);
    }

    private Runnable reduce() {
        Tensor t =
                rank == 0 ? tensors.expect(tensors.inPlace(count), Values.sumOf(world.size())) : tensors.input(count);
        return () -> world.reduce(t, ReduceOp.SUM, 0);
    }

    private Runnable allGather() {
        Tensor in = parts(Values::of);
        Tensor out = tensors.input(part);
        return () -> world.allGather(in, out);
    }

    private Runnable gather() {
        Tensor in = rank == 0 ? parts(Values::of) : null;
        Tensor out = tensors.input(part);
        return () -> world.gather(in, out, 0);
    }

    private Runnable scatter() {
        Tensor in = tensors.expect(tensors.output(part), Values.of(0).from(rank * part));
        Tensor out = rank == 0 ? tensors.input(count) : null;
        return () -> world.scatter(in, out, 0);
    }

    private Runnable reduceScatter() {
        Tensor in =
                tensors.expect(tensors.output(part), Values.sumOf(world.size()).from(rank * part));
        Tensor out = tensors.input(count);
        return () -> world.reduceScatter(in, out, ReduceOp.SUM);
    }

    private Runnable allToAll() {
        Tensor in = parts(source -> Values.of(source).from(rank * part));
        Tensor out = tensors.input(count);
        return () -> world.allToAll(in, out);
    }

    /** Returns an output with a part from each rank. */
    private Tensor parts(IntFunction<Values> expectedFrom) {
        Tensor whole = tensors.output(count);
        for (int source = 0; source < world.size(); source++) {
            tensors.expect(whole.slice(source * part, (source + 1) * part), expectedFrom.apply(source));
        }
        return whole;
    }
}
