import io.rankwire.*;

/** Sends 4 B right behind 108 MiB, to the same peer, and prints when each arrives. Two ranks. */
public class Overtake {
    public static void main(String[] args) throws InterruptedException {
        try (ProcessGroup world = Rankwire.init()) {
            Tensor large = Tensor.zeros(DType.FLOAT32, 108 << 18);
            Tensor small = Tensor.zeros(DType.FLOAT32, 1);
            for (int round = 0; round < 3; round++) {
                if (world.rank() == 0) {
                    world.barrier();
                    Request sending = world.isend(large, 1, 0);
                    // By now the large message is on its way, and fills every buffer.
                    sending.await(java.time.Duration.ofMillis(3));
                    world.send(small, 1, 1);
                    sending.await();
                } else {
                    Request receiving = world.irecv(large, 0, 0);
                    world.barrier();
                    long start = System.nanoTime();
                    world.recv(small, 0, 1);
                    double smallMillis = (System.nanoTime() - start) / 1e6;
                    receiving.await();
                    System.out.printf(
                            "4 B after %.1f ms, 108 MiB after %.1f ms%n", smallMillis, (System.nanoTime() - start) / 1e6);
                }
            }
        }
    }
}
