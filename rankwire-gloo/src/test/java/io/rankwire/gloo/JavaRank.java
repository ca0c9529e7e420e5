package io.rankwire.gloo;

import static io.rankwire.ProcessGroup.ANY_SOURCE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.MismatchException;
import io.rankwire.P2POp;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Status;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.store.TcpStore;
import io.rankwire.testing.Poll;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The Java ranks of the mixed jobs. Each scenario has a twin of the same name in {@code ranks.py}. */
final class JavaRank {
    private static final int[] SIZES = {0, 1, 7, 2049, 65_537, 3_000_001};
    private static final int LARGE = 16 << 20;

    private final ProcessGroup world = Rankwire.init();
    private final int rank = world.rank();
    private final int size = world.size();
    private final Path folder = Path.of(System.getenv("JOB_FOLDER"));

    /** The other rank, in a job of two. */
    private final int peer = 1 - rank;

    private JavaRank() {}

    /** Leaves closing the world to the JVM's exit. */
    public static void main(String[] args) throws ReflectiveOperationException {
        JavaRank.class.getDeclaredMethod(args[0]).invoke(new JavaRank());
        System.out.println(MixedJob.PASSED);
    }

    private void give(String cue) throws IOException {
        Files.write(folder.resolve(cue), new byte[0]);
    }

    private void waitFor(String cue) {
        Poll.until(cue, () -> Files.exists(folder.resolve(cue)));
    }

    private static int[] numbers(int count, int start) {
        return IntStream.range(start, start + count).toArray();
    }

    private static Tensor ramp(int count, int start) {
        return blank(count).copyFrom(numbers(count, start));
    }

    private static Tensor blank(int count) {
        return Tensor.full(DType.INT32, -1, count);
    }

    private static void check(Tensor t, int start) {
        assertThat(Arrays.mismatch(t.toIntArray(), numbers((int) t.count(), start)))
                .as("the first wrong index of %s", t)
                .isEqualTo(-1);
    }

    private static Status expect(ProcessGroup group, int count, int start, int src, int tag) {
        Tensor t = blank(count);
        Status status = group.recv(t, src, tag);
        check(t, start);
        return status;
    }

    void collectives() throws IOException {
        CollectiveCase.runAll(world, folder.getParent());
    }

    /** A short string as Python's {@code pickle} can read it. */
    private static byte[] pickle(String text) {
        return ("V" + text + "\n.").getBytes(ISO_8859_1);
    }

    void composed() {
        PyTorch.monitoredBarrier(world);
        List<byte[]> pickles = world.allGatherBytes(pickle("x".repeat(rank)));
        assertThat(new String(pickles.getLast(), ISO_8859_1)).contains("x".repeat(size - 1));
        for (int root = 0; root < size; root++) {
            assertThat(new String(world.broadcastBytes(pickle("y".repeat(root)), root), ISO_8859_1))
                    .contains("y".repeat(root));
        }
        for (int part = 0; part < size; part++) {
            Tensor sum = ramp(5, 10 * part);
            world.allReduce(sum, ReduceOp.SUM);
            assertThat(sum.getLong(4)).isEqualTo(size * (10L * part + 4));
        }
        PyTorch.monitoredBarrier(world);
        Tensor parts = blank(3 * size);
        for (int other = 0; other < size; other++) {
            parts.slice(3L * other, 3L * other + 3).copyFrom(numbers(3, 100 * rank + other));
        }
        world.allToAll(parts, parts);
        for (int other = 0; other < size; other++) {
            check(parts.slice(3L * other, 3L * other + 3), 100 * other + rank);
        }
        List<Tensor> sums =
                Arrays.stream(SIZES).mapToObj(count -> ramp(count, 0)).toList();
        Request.awaitAll(
                sums.stream().map(t -> world.allReduceAsync(t, ReduceOp.SUM)).toList());
        assertThat(sums.getLast().getLong(1000)).isEqualTo(1000L * size);
    }

    /** Ranks 0 and 2 are Java's. */
    void strings() {
        List<String> texts =
                List.of("", "8 bytes.", "ż\\u0041\n\0$1é\uD83D\uDE00", "é".repeat(200), "世".repeat(70_000));
        for (int protocol = 0; protocol <= 5; protocol++) {
            for (String text : texts) {
                // The second call starts before the first one's second stage.
                var all = protocol % 2 == 0 ? world.allGatherStringsAsync(text + rank) : null;
                List<String> gathered = all == null ? world.allGatherStrings(text + rank) : null;
                assertThat(world.broadcastString(text, 0)).isEqualTo(text);
                assertThat(all == null ? gathered : all.value()).containsExactly(text + 0, text + 1, text + 2);
                assertThat(world.broadcastString(null, 1)).isEqualTo(text);
                if (rank == 0) {
                    world.sendString(text, 1, 0);
                    assertThat(world.recvString(ANY_SOURCE, 0)).isEqualTo(text);
                    world.sendString(text, 2, 0);
                } else {
                    assertThat(world.recvBytes(0, 0)).isEqualTo(text.getBytes(UTF_8));
                }
            }
        }
        assertThatThrownBy(() -> world.scan(1, ReduceOp.SUM)).hasMessageContaining("has PyTorch ranks");
        assertThatThrownBy(() -> world.irecvString(1, 0)).hasMessageContaining("two messages");
        for (int other = 0; other < 5; other++) {
            assertThatThrownBy(() -> world.broadcastString(null, 1))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContainingAll("what rank 1 sent is not", "broadcastBytes");
        }
        assertThatThrownBy(() -> world.allGatherStrings("x")).hasMessageContainingAll("rank 1", "allGatherBytes");
        if (rank == 0) {
            assertThatThrownBy(() -> world.recvString(1, 0)).hasMessageContainingAll("pickle of a str", "recvBytes");
            assertThatThrownBy(() -> world.recvString(1, 0)).hasMessageContaining("not a list of one object");
            assertThat(world.recvString(1, 0)).isEqualTo("8 bytes.");
            world.sendString("żółw", 1, 3);
            assertThatThrownBy(() -> world.sendString("żółw", 1, 0))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContainingAll("recv_object_list", "sendBytes");
            world.sendBytes("żółw".getBytes(UTF_8), 1, 0);
        }
    }

    void messages() {
        for (int tag = 0; tag < 2 * SIZES.length; tag++) {
            int count = SIZES[tag % SIZES.length];
            Tensor t = tag < SIZES.length ? ramp(count, tag) : Tensor.wrap(numbers(count, tag));
            world.send(t, peer, tag);
            world.recv(t, peer, tag);
            check(t, tag + 1);
        }

        List<Request> sends = IntStream.range(0, SIZES.length)
                .mapToObj(i -> world.isend(ramp(SIZES[i], 2), peer, Integer.MAX_VALUE - i))
                .toList();
        for (int i = SIZES.length - 1; i >= 0; i--) {
            expect(world, SIZES[i], 1, peer, Integer.MAX_VALUE - i);
        }
        Request.awaitAll(sends);

        List<Tensor> tensors = IntStream.range(0, 3 * SIZES.length)
                .mapToObj(i -> ramp(SIZES[i % SIZES.length], i))
                .toList();
        List<Tensor> received =
                tensors.stream().map(t -> blank((int) t.count())).toList();
        List<P2POp> ops = new ArrayList<>();
        tensors.forEach(t -> ops.add(P2POp.send(t, peer, 0)));
        received.forEach(t -> ops.add(P2POp.recv(t, peer, 0)));
        Request.awaitAll(world.batch(ops));
        IntStream.range(0, received.size()).forEach(i -> check(received.get(i), i));

        world.send(ramp(3, 5), peer, 7);
        assertThat(world.probe(ANY_SOURCE, 8).shape()).containsExactly(24);
        Status status = world.recv(blank(6).reshape(3, 2), ANY_SOURCE, 8);
        assertThat(List.of(status.source(), status.tag(), status.dtype())).containsExactly(peer, 8, DType.INT32);
        assertThat(status.shape()).containsExactly(3, 2);
        assertThat(world.recvString(peer, 9)).isEqualTo("żółw");
    }

    /** Runs with no budget. */
    void mistakes() throws IOException {
        for (int count : new int[] {4, LARGE / 4}) {
            for (int wrong : new int[] {count - 1, count + 1}) {
                for (int src : new int[] {peer, ANY_SOURCE}) {
                    Tensor t = ramp(wrong, 9);
                    assertThatThrownBy(() -> world.recv(t, src, 1))
                            .isInstanceOf(MismatchException.class)
                            .hasMessageContaining("which is " + 4 * count + " bytes and not " + 4 * wrong);
                    check(t, 9);
                }
            }
            expect(world, count, 1, peer, 1);
            for (int wrong : new int[] {0, count - 1, count + 1}) {
                assertThatThrownBy(() -> world.send(ramp(wrong, 0), peer, 2))
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining("has " + 4 * wrong + " bytes for rank " + peer)
                        .hasMessageContaining("receives " + 4 * count);
            }
            world.send(ramp(count, 2), peer, 2);
        }

        Tensor spared = ramp(1, 6);
        assertThat(world.irecv(spared, peer, 3).cancel()).isTrue();
        give("cancelled");
        waitFor("sent");
        expect(world, LARGE / 4, 3, peer, 3);
        check(spared, 6);

        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> world.send(ramp(100, 4), peer, 4)).isInstanceOf(WaitInterruptedException.class);
        assertThat(Thread.interrupted()).isTrue();
        give("interrupted");
        world.send(ramp(2, 5), peer, 4);

        Request vanished;
        try (Arena arena = Arena.ofShared()) {
            vanished = world.isend(Tensor.wrap(arena.allocate(40_000, 4), DType.INT32, 10_000), peer, 5);
        }
        give("vanished");
        assertThatThrownBy(vanished::await).isInstanceOf(RankwireException.class);
        world.send(ramp(10_000, 6), peer, 5);

        try (ProcessGroup group = world.newGroup(0, 1).orElseThrow()) {
            assertThatThrownBy(() -> group.allReduce(ramp(800, 0), ReduceOp.SUM))
                    .isInstanceOf(MismatchException.class);
            assertThatThrownBy(group::barrier)
                    .isInstanceOf(RankwireException.class)
                    .hasMessageContaining("make another with newGroup");
        }
        assertThatThrownBy(() -> world.newGroup(1, 0))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("ascending");
        world.barrier();
    }

    /** Rank 1 is PyTorch's, and the last rank is the odd one. */
    void javaRanksDisagree() {
        boolean odd = rank == size - 1;
        Tensor t = ramp(6, rank);
        Tensor all = blank(6 * size);
        long[] counts = {6, odd ? 5 : 6, 6, 6};
        Tensor uneven = all.slice(0, Arrays.stream(counts).sum());
        Map<String, Consumer<ProcessGroup>> calls = Map.of(
                "rank 3 called allReduce(int32[6], MAX)", g -> g.allReduce(t, odd ? ReduceOp.MAX : ReduceOp.SUM),
                "float32", g -> g.allReduce(odd ? Tensor.zeros(DType.FLOAT32, 6) : t, ReduceOp.SUM),
                "rank 3 called allReduce(int32[3,2]",
                        g -> g.allReduce(odd ? t.reshape(3, 2) : t.reshape(2, 3), ReduceOp.SUM),
                "root=3", g -> g.broadcast(t, odd ? 3 : 0),
                "ranks 0 and 2 called allGather", odd ? ProcessGroup::barrier : g -> g.allGather(all, t),
                "rank 0 expects 6 elements from rank 1, and rank 3 expects 5", g -> g.allGather(uneven, t, counts));
        new TreeMap<>(calls).forEach((text, call) -> {
            try (ProcessGroup group = world.newGroup(0, 1, 2, 3).orElseThrow()) {
                assertThatThrownBy(() -> call.accept(group))
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining(text);
                assertThatThrownBy(group::barrier).hasMessageContainingAll("disagree", "make another with newGroup");
                world.barrier();
            }
        });
        check(t, rank);
        assertThat(all.toIntArray()).containsOnly(-1);
    }

    void pythonDisagrees() throws IOException {
        List<Consumer<ProcessGroup>> calls = List.of(
                g -> g.allReduce(ramp(4, 0), ReduceOp.SUM),
                g -> g.broadcast(ramp(4, 0), rank),
                g -> g.broadcast(ramp(4, 0), peer),
                g -> g.allReduce(ramp(1, 0), ReduceOp.SUM),
                g -> g.allReduce(Tensor.zeros(DType.FLOAT32, 1), ReduceOp.AVG));
        for (Consumer<ProcessGroup> call : calls) {
            try (ProcessGroup group = world.newGroup(0, 1).orElseThrow()) {
                assertThatThrownBy(() -> call.accept(group))
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining(
                                call.equals(calls.getFirst())
                                        ? "is in PyTorch's broadcast"
                                        : "another root or a larger");
                world.barrier();
            }
        }
        try (ProcessGroup group = world.newGroup(0, 1).orElseThrow()) {
            group.allReduce(ramp(0, 0), ReduceOp.SUM);
            give("returned");
            assertThatThrownBy(group::barrier)
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("still in PyTorch's all_reduce as collective #1");
        }
    }

    void groups() {
        int[][] lists = {{0, 1}, {1}, {1, 2}, {0, 2}, {0, 1}, numbers(size, 0)};
        List<Optional<ProcessGroup>> made =
                Arrays.stream(lists).map(world::newGroup).toList();
        List<Request> sends = new ArrayList<>();
        List<Runnable> receives = new ArrayList<>();
        for (int i = 0; i < lists.length; i++) {
            int number = i;
            made.get(i).ifPresent(group -> {
                Tensor t = ramp(3, rank);
                group.allReduce(t, ReduceOp.SUM);
                assertThat(t.getLong(0)).isEqualTo(Arrays.stream(lists[number]).sum());
                for (int tag : group.size() == 2 ? new int[] {0, 1} : new int[0]) {
                    sends.add(group.isend(ramp(9, number), 1 - group.rank(), tag));
                    receives.add(() -> expect(group, 9, number, 1 - group.rank(), tag));
                }
            });
        }
        receives.reversed().forEach(Runnable::run);
        Request.awaitAll(sends);
        world.barrier();
    }

    void nestedGroups() {
        world.newGroup(0, 2).orElseThrow().newGroup(1, 0).orElseThrow().barrier();
        world.newGroup(0, 1, 2).orElseThrow().barrier();
    }

    void anySource() {
        if (rank > 0) {
            IntStream.range(0, 20).forEach(_ -> world.send(ramp(2, rank), 0));
            return;
        }
        int[] counts = new int[size];
        for (int i = 0; i < 20 * (size - 1); i++) {
            Tensor t = blank(2);
            int source = world.recv(t, ANY_SOURCE).source();
            check(t, source);
            counts[source]++;
        }
        assertThat(Arrays.copyOfRange(counts, 1, size)).containsOnly(20);
        assertThatThrownBy(() -> world.recv(blank(2), ANY_SOURCE)).isInstanceOf(PeerLostException.class);
    }

    void lateGroup() throws IOException {
        assertThat(world.newGroup(1, 2)).isEmpty();
        Thread.ofVirtual().start(() -> {
            try {
                // Longer than the grace that the store gets in any case.
                Thread.sleep(Duration.ofMillis(1500));
                give("closing");
            } catch (IOException | InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        world.close();
        waitFor("closing");
    }

    void javaLeaves() throws IOException {
        world.newGroup(0, 1).orElseThrow().isend(ramp(LARGE / 4, 1), peer, 1);
        world.isend(ramp(3, 2), peer, 2);
        give("closing");
    }

    void pythonLeaves() throws IOException {
        Request receive = world.irecv(blank(1), peer, 2);
        Request send = world.isend(ramp(1, 0), peer, 2);
        Request barrier = world.barrierAsync();
        Request unconnected = world.newGroup(0, 1).orElseThrow().barrierAsync();
        give("posted");
        for (Request request : List.of(receive, send, barrier, unconnected)) {
            assertThatThrownBy(request::await)
                    .isInstanceOfSatisfying(
                            PeerLostException.class, e -> assertThat(e.rank()).isEqualTo(peer));
        }
        assertThatThrownBy(receive::await).hasMessageContaining("rank " + peer + " closed its connection");
        expect(world, 1000, 1, peer, 1);
        assertThatThrownBy(() -> world.send(ramp(1, 0), peer)).isInstanceOf(PeerLostException.class);
    }

    void javaDies() {
        world.barrier();
        IntStream.range(1, size).forEach(other -> expect(world, 1, 0, other, 0));
        System.out.println(MixedJob.PASSED);
        Runtime.getRuntime().halt(1);
    }

    /** Rank 2 dies, and ranks 0 and 1 go on. */
    void pythonDies() throws IOException {
        world.barrier();
        Request sum = world.allReduceAsync(ramp(1000, 0), ReduceOp.SUM);
        Request receive = world.irecv(blank(1), 2);
        give("posted");
        for (Request request : List.of(sum, receive)) {
            assertThatThrownBy(request::await)
                    .isInstanceOfSatisfying(
                            PeerLostException.class, e -> assertThat(e.rank()).isEqualTo(2));
        }
        world.send(ramp(2, 7), 0, 5);
        expect(world, 2, 8, 0, 5);
    }

    /** The peer is frozen, so the send stops when the kernel's buffers are full. */
    void halfSent() throws IOException, InterruptedException {
        Tensor pid = blank(1);
        world.recv(pid, peer);
        Tensor large = ramp(LARGE, 0);
        Thread sender = Thread.currentThread();
        signal("STOP", pid.getLong(0));
        Thread.ofVirtual().start(() -> {
            Poll.until("the send sleeps", () -> sender.getState() == Thread.State.TIMED_WAITING);
            sender.interrupt();
        });
        world.send(large, peer);
        assertThat(Thread.interrupted()).isTrue();
        large.fill(0);
        signal("CONT", pid.getLong(0));
    }

    /** Both ranks send first, and this one never receives. */
    void unreceived() {
        world.probe(peer, 1);
        world.isend(ramp(2, 1), peer, 2);
    }

    void lookedAt() throws InterruptedException {
        try (TcpStore store = TcpStore.builder("127.0.0.1", Integer.parseInt(System.getenv("MASTER_PORT")))
                .connect()) {
            waitFor("waiting");
            for (int look = 0; look < 100; look++) {
                assertThat(store.tryGet("value")).isEmpty();
                Thread.sleep(2);
            }
            store.set("value", "set");
            Poll.until(
                    "the peer is at the barrier", () -> store.tryGet("barrier").isPresent());
            Thread.sleep(200);
            store.barrier("barrier", 2, Duration.ofSeconds(30));
        }
        world.barrier();
    }

    private static void signal(String name, long pid) throws IOException, InterruptedException {
        assertThat(new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid)
                        .start()
                        .waitFor())
                .isZero();
    }
}
