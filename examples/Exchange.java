import io.rankwire.*;

/**
 * Two ranks swap 64 MiB. Both send first and both wait for the send first: any order works.
 * Add {@code --device cuda} for tensors on a GPU.
 *
 * <pre>./rankwire run -n 2 examples/Exchange.java</pre>
 */
public class Exchange {
    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Device device = Device.of(args.length > 0 ? args[args.length - 1] : "cpu", world);
            int other = 1 - world.rank();
            Tensor mine = Tensor.full(device, DType.FLOAT32, 10 + world.rank(), 4096, 4096);
            Tensor theirs = Tensor.zeros(device, DType.FLOAT32, 4096, 4096);

            Request sent = world.isend(mine, other);
            Request received = world.irecv(theirs, other);
            sent.await();
            received.await();

            System.out.println("rank " + world.rank() + " got " + theirs.getDouble(theirs.count() - 1));
        }
    }
}
