package example;

import io.rankwire.DType;
import io.rankwire.Options;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.ReduceOp;
import io.rankwire.Tensor;
import java.util.concurrent.CompletableFuture;

/** Takes a backend, a transport and an address, and sums over two worlds that meet there as processes would. */
public class Sum {
    public static void main(String[] args) {
        CompletableFuture<String> other = CompletableFuture.supplyAsync(() -> sum(1, args), Thread::startVirtualThread);
        System.out.println(sum(0, args) + " " + other.join() + " in " + Tensor.class.getModule().getName());
    }

    private static String sum(int rank, String[] args) {
        Options options = Options.builder()
                .backend(args[0])
                .transport(args[1])
                .initMethod(args[2])
                .rank(rank)
                .worldSize(2)
                .build();
        try (ProcessGroup world = Rankwire.init(options)) {
            Tensor t = Tensor.full(DType.FLOAT32, rank + 1, 1);
            world.allReduce(t, ReduceOp.SUM);
            return t.contentToString();
        }
    }
}
