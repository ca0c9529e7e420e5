import io.rankwire.*;

/**
 * Each rank passes its number to the next, and receives into the very tensor that it is sending.
 * Add {@code --device cuda} for tensors on a GPU.
 *
 * <pre>./rankwire run -n 3 examples/Ring.java</pre>
 */
public class Ring {
    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            Device device = Device.of(args.length > 0 ? args[args.length - 1] : "cpu", world);
            int next = (world.rank() + 1) % world.size();
            int previous = Math.floorMod(world.rank() - 1, world.size());
            Tensor value = Tensor.full(device, DType.FLOAT32, world.rank(), 1);

            Request sent = world.isend(value, next);
            world.recv(value, previous);
            sent.await();

            System.out.println("rank " + world.rank() + " got " + value.contentToString());
        }
    }
}
