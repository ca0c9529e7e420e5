import io.rankwire.*;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;

/** Prints the time per request as the number that are pending at once grows. Two ranks. */
public class Pending {
    static final int MOST = 100_000;

    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Tensor all = Tensor.zeros(DType.INT32, MOST);
            measure(world, "receives posted first", count -> messages(world, all, count, 1));
            measure(world, "messages sent first", count -> messages(world, all, count, 0));
            measure(world, "allReduceAsync", count -> {
                List<Request> requests = new ArrayList<>();
                inTurn(world, 0, () -> {
                    for (int i = 0; i < count; i++) {
                        requests.add(world.allReduceAsync(all.slice(i, i + 1), ReduceOp.SUM));
                    }
                });
                Request.awaitAll(requests);
            });
        }
    }

    /** The receiver takes the tags in the opposite order, which is the worst for a list. */
    static void messages(ProcessGroup world, Tensor all, int count, int first) {
        List<Request> requests = new ArrayList<>();
        inTurn(world, first, () -> {
            for (int i = 0; i < count; i++) {
                Tensor one = all.slice(i, i + 1);
                requests.add(world.rank() == 0 ? world.isend(one, 1, i) : world.irecv(one, 0, count - 1 - i));
            }
        });
        Request.awaitAll(requests);
    }

    static void inTurn(ProcessGroup world, int first, Runnable post) {
        Tensor signal = Tensor.wrap(new int[1]);
        if (world.rank() == first) {
            post.run();
            world.send(signal, 1 - first, MOST);
        } else {
            world.recv(signal, first, MOST);
            post.run();
        }
    }

    static void measure(ProcessGroup world, String name, IntConsumer round) {
        for (int i = 0; i < 5; i++) {
            round.accept(MOST);
        }
        StringBuilder line = new StringBuilder(name + ":");
        for (int count = 1000; count <= MOST; count *= 10) {
            world.barrier();
            long start = System.nanoTime();
            for (int done = 0; done < 5 * MOST; done += count) {
                round.accept(count);
            }
            line.append(" %.2f us at %,d;".formatted((System.nanoTime() - start) / 5e3 / MOST, count));
        }
        if (world.rank() == 0) {
            System.out.println(line);
        }
    }
}
