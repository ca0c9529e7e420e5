import io.rankwire.*;

/**
 * Ring.java with a mistake: each rank receives from the next rank, which sends elsewhere. Instead of hanging, every rank
 * throws a DeadlockException that shows who waits for whom, and the source that was meant.
 * <pre>./rankwire run -n 3 examples/RingMistyped.java</pre>
 */
public class RingMistyped {
    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Device device = Device.of(args.length > 0 ? args[args.length - 1] : "cpu", world);
            int next = (world.rank() + 1) % world.size();
            Tensor value = Tensor.full(device, DType.FLOAT32, world.rank(), 1);

            Request sent = world.isend(value, next);
            world.recv(value, next);
            sent.await();

            System.out.println("rank " + world.rank() + " got " + value.contentToString());
        }
    }
}
