package io.rankwire.cli;

import io.rankwire.DType;
import io.rankwire.Options;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.cli.launch.job.ClassPath;
import io.rankwire.cli.testing.Command;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The programs that tests inspect and trace. They are compiled with the tests, which saves each run a compiler. */
public final class Subjects {
    static final String TOKEN = "only-in-the-options";

    private Subjects() {}

    static Command launch(String program, Object... flags) {
        return Command.rankwire(Stream.of(
                        List.of("run", "-J-XX:TieredStopAtLevel=1"),
                        List.of(flags),
                        List.of("-cp", ClassPath.holding(Subjects.class), Subjects.class.getName(), program))
                .flatMap(List::stream)
                .toArray());
    }

    public static void main(String[] args) throws InterruptedException {
        switch (args[0]) {
            case "linger" -> linger(Rankwire.init());
            case "exchange" -> exchange(Rankwire.init());
            case "exchangeLocally" -> Rankwire.runLocal(2, Subjects::exchange);
            case "chatter" -> chatter(Rankwire.init());
            case "deadlock" -> deadlock(Rankwire.init());
            case "checkpoint" -> checkpointOnExit(Rankwire.init());
            case "shrink" -> shrink(Rankwire.init());
            case "twoJobs" -> {
                List<ProcessGroup> worlds = Stream.concat(
                                startJob(Path.of(args[1], "a"), 6), startJob(Path.of(args[1], "b"), 2))
                        .toList();
                System.out.println("ready " + worlds.size());
                Thread.sleep(Long.MAX_VALUE);
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    /** Rank 0 sleeps, and the others wait for it, holding a message with another tag. */
    private static void linger(ProcessGroup world) throws InterruptedException {
        Tensor tensor = Tensor.zeros(DType.FLOAT32, 4);
        String ready = "ready " + world.rank() + " " + ProcessHandle.current().pid();
        if (world.rank() == 0) {
            for (int peer = 1; peer < world.size(); peer++) {
                world.send(tensor, peer, 7);
                world.send(tensor, peer, 1);
            }
            System.out.println(ready);
            Thread.sleep(Long.MAX_VALUE);
        }
        world.recv(tensor, 0, 1);
        Request forever = world.irecv(Tensor.zeros(DType.INT8, 1), 0, 9);
        System.out.println(ready);
        world.recv(tensor, 0, 2);
        forever.await();
    }

    /** A small message, a large one that overtakes it, and a barrier. */
    private static void exchange(ProcessGroup world) {
        Tensor small = Tensor.zeros(DType.FLOAT32, 4);
        Tensor large = Tensor.zeros(DType.INT8, 4 << 20);
        if (world.rank() == 0) {
            world.send(small, 1, 1);
            Request.awaitAll(world.isend(large, 1, 2), world.isend(small, 1, 3));
        } else {
            Request last = world.irecv(Tensor.zeros(DType.FLOAT32, 4), 0, 3);
            world.recv(large, 0, 2);
            world.recv(small, ProcessGroup.ANY_SOURCE, ProcessGroup.ANY_TAG);
            last.await();
        }
        world.barrier();
        world.close();
    }

    private static void chatter(ProcessGroup world) throws InterruptedException {
        Tensor tensor = Tensor.zeros(DType.FLOAT32, 4);
        System.out.println("ready " + ProcessHandle.current().pid());
        while (true) {
            world.send(tensor, 0);
            world.recv(tensor, 0);
            Thread.sleep(5);
        }
    }

    /** The hook takes longer than the launcher gives the survivors of a failure. */
    private static void checkpointOnExit(ProcessGroup world) throws InterruptedException {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            LockSupport.parkNanos(world.rank() * 1_700_000_000L);
            Tensor steps = Tensor.full(DType.INT32, 1, 1);
            world.allReduce(steps, ReduceOp.SUM);
            world.barrier();
            System.out.println("checkpoint of " + steps.getLong(0));
        }));
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }

    /** Rank 0 crashes. */
    private static void shrink(ProcessGroup world) {
        world.barrier();
        if (world.rank() == 0) {
            throw new IllegalStateException("out of tiles");
        }
        try {
            world.barrier();
        } catch (PeerLostException e) {
            System.out.println("going on with " + world.shrink().size());
        }
    }

    private static void deadlock(ProcessGroup world) {
        world.recv(Tensor.zeros(DType.FLOAT32, 1), 1 - world.rank());
    }

    private static Stream<ProcessGroup> startJob(Path store, int size) {
        List<CompletableFuture<ProcessGroup>> ranks = IntStream.range(0, size)
                .mapToObj(rank -> Options.builder()
                        .initMethod(store.toUri().toString())
                        .rank(rank)
                        .worldSize(size)
                        .token(TOKEN)
                        .build())
                .map(options -> CompletableFuture.supplyAsync(() -> Rankwire.init(options), Thread.ofPlatform()::start))
                .toList();
        return ranks.stream().map(CompletableFuture::join);
    }
}
