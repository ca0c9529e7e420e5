import io.rankwire.*;
import java.util.*;

/**
 * Times cases, each given as NAME:BYTES, and prints microseconds per step. BYTES is the largest tensor that a rank
 * handles. NAME-heap uses wrapped arrays. cases.c does the same for MPI.
 */
public class Cases {
    static final int WINDOW = 64;
    static final int SAMPLES = 11;
    static final double SAMPLE_SECONDS = 0.025;
    static final double WARM_UP_SECONDS = 1.0;

    final ProcessGroup world;
    final int rank;
    final int peer;
    final Tensor token = Tensor.zeros(DType.FLOAT32, 1);
    final List<Tensor> tensors = new ArrayList<>();

    Cases(ProcessGroup world) {
        this.world = world;
        this.rank = world.rank();
        this.peer = rank ^ 1;
    }

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Cases cases = new Cases(world);
            for (String label : args) {
                cases.report(label);
            }
        }
    }

    void report(String label) {
        String name = label.split("[-:]")[0];
        long count = Long.parseLong(label.split(":")[1]) / Float.BYTES;
        Runnable step = step(name, count, label.contains("-heap"));
        long repeats = 1;
        for (double spent = 0; spent < WARM_UP_SECONDS; ) {
            double seconds = time(step, repeats);
            spent += seconds;
            repeats = Math.clamp((long) (repeats * SAMPLE_SECONDS / seconds), 2, 10 * repeats);
        }
        double[] samples = new double[SAMPLES];
        for (int i = 0; i < SAMPLES; i++) {
            samples[i] = time(step, repeats) / repeats;
        }
        Arrays.sort(samples);
        int messages = name.equals("pingpong") ? 2 : name.equals("window") ? WINDOW : 1;
        if (rank == 0) {
            System.out.printf(Locale.ROOT, "%s %.4f%n", label, samples[SAMPLES / 2] * 1e6 / messages);
        }
        tensors.forEach(Tensor::close);
        tensors.clear();
    }

    /** Returns the slowest rank's time, since a root may be done long before the others. */
    double time(Runnable step, long repeats) {
        world.barrier();
        long start = System.nanoTime();
        for (long i = 0; i < repeats; i++) {
            step.run();
        }
        double[] seconds = {(System.nanoTime() - start) / 1e9};
        world.allReduce(Tensor.wrap(seconds), ReduceOp.MAX);
        return seconds[0];
    }

    Runnable step(String name, long count, boolean onHeap) {
        long part = count / world.size();
        Tensor a = tensor(count, onHeap);
        Tensor b = tensor(count, onHeap);
        Tensor aParts = a.slice(0, part * world.size());
        Tensor bParts = b.slice(0, part * world.size());
        Tensor aPart = a.slice(0, part);
        Tensor bPart = b.slice(0, part);
        return switch (name) {
            case "pingpong" -> () -> pingPong(a, b);
            case "oneway" -> () -> oneWay(a);
            case "exchange" -> () -> Request.awaitAll(world.isend(a, peer), world.irecv(b, peer));
            case "window" -> window(count, onHeap);
            case "barrier" -> world::barrier;
            case "broadcast" -> () -> world.broadcast(a, 0);
            case "allreduce" -> () -> world.allReduce(a, ReduceOp.SUM);
            case "reduce" -> () -> world.reduce(a, ReduceOp.SUM, 0);
            case "allgather" -> () -> world.allGather(bParts, aPart);
            case "gather" -> () -> world.gather(bParts, aPart, 0);
            case "scatter" -> () -> world.scatter(bPart, aParts, 0);
            case "reducescatter" -> () -> world.reduceScatter(bPart, aParts, ReduceOp.SUM);
            case "alltoall" -> () -> world.allToAll(bParts, aParts);
            default -> throw new IllegalArgumentException("no such case: " + name);
        };
    }

    /** Zeros, so that summing them again and again stays finite. */
    Tensor tensor(long count, boolean onHeap) {
        tensors.add(onHeap ? Tensor.wrap(new float[Math.toIntExact(count)]) : Tensor.zeros(DType.FLOAT32, count));
        return tensors.getLast().fill(0);
    }

    void pingPong(Tensor out, Tensor in) {
        if (rank < peer) {
            world.send(out, peer);
            world.recv(in, peer);
        } else {
            world.recv(in, peer);
            world.send(in, peer);
        }
    }

    void oneWay(Tensor t) {
        if (rank < peer) {
            world.send(t, peer);
            world.recv(token, peer);
        } else {
            world.recv(t, peer);
            world.send(token, peer);
        }
    }

    Runnable window(long count, boolean onHeap) {
        Tensor[] slots = new Tensor[WINDOW];
        Arrays.setAll(slots, _ -> tensor(count, onHeap));
        return () -> {
            Request[] requests = new Request[WINDOW];
            for (int i = 0; i < WINDOW; i++) {
                requests[i] = rank < peer ? world.isend(slots[i], peer, i) : world.irecv(slots[i], peer, i);
            }
            Request.awaitAll(requests);
            if (rank < peer) {
                world.recv(token, peer);
            } else {
                world.send(token, peer);
            }
        };
    }
}
