import io.rankwire.*;

/**
 * A fast sender, a slow receiver, and 100 tiles of 108 MiB. Nobody closes anything, and rank 0 exits as soon as it can.
 * All tiles arrive, and neither rank's memory grows with their number. Add {@code --device cuda} for tensors on a GPU.
 *
 * <pre>./rankwire run -n 2 examples/Tiles.java</pre>
 */
public class Tiles {
    public static void main(String[] args) throws InterruptedException {
        ProcessGroup world = Rankwire.init();
        Device device = Device.of(args.length > 0 ? args[args.length - 1] : "cpu", world);
        // Groups of one rank each, as a pipeline makes for its stages. Neither call waits for the other rank.
        world.newGroup(0);
        world.newGroup(1);

        for (int i = 0; i < 100; i++) {
            if (world.rank() == 0) {
                world.send(Tensor.full(device, DType.FLOAT32, i, 1, 3, 3072, 3072), 1, i);
            } else {
                Tensor tile = Tensor.zeros(device, DType.FLOAT32, 1, 3, 3072, 3072);
                world.recv(tile, 0, i);
                System.out.println("tile " + i + ": " + tile.getDouble(0) + " ... " + tile.getDouble(tile.count() - 1));
                Thread.sleep(20);
            }
        }
    }
}
