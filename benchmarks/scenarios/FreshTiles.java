import io.rankwire.*;

/** Times 100 tiles of 108 MiB, each newly allocated at both ends; fresh_tiles.py is the same on Gloo. Argument: close or drop. */
public class FreshTiles {
    public static void main(String[] args) {
        try (ProcessGroup world = Rankwire.init()) {
            world.barrier();
            long start = System.nanoTime();
            for (int i = 0; i < 100; i++) {
                Tensor tile;
                if (world.rank() == 0) {
                    tile = Tensor.full(DType.FLOAT32, i, 1, 3, 3072, 3072);
                    world.send(tile, 1, i);
                } else {
                    tile = Tensor.zeros(DType.FLOAT32, 1, 3, 3072, 3072);
                    world.recv(tile, 0, i);
                    if (tile.getDouble(tile.count() - 1) != i) {
                        throw new AssertionError("tile " + i + " is wrong");
                    }
                }
                if (args[0].equals("close")) {
                    tile.close();
                }
            }
            world.barrier();
            if (world.rank() == 0) {
                System.out.printf("Rankwire, %s: %.2f s%n", args[0], (System.nanoTime() - start) / 1e9);
            }
        }
    }
}
