import io.rankwire.*;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.*;
import java.util.*;
import javax.imageio.ImageIO;

/**
 * Two drops fall into a square pond, and the picture of their waves goes to a PNG file. The ranks form a grid, and each
 * owns a tile. While its edges travel to its neighbours and theirs arrive in its halo, it computes the cells that need neither.
 *
 * <pre>./rankwire run -n 4 examples/Halo.java waves.png</pre>
 */
public class Halo {
    static final int SIZE = 400, STEPS = 300;

    /** A rank's part of the pond, in a grid of ranks that is `across` wide. */
    record Tile(int top, int left, int rows, int columns) {
        static Tile of(int rank, int ranks, int across) {
            int y = rank / across, x = rank % across, down = ranks / across;
            int top = y * SIZE / down, left = x * SIZE / across;
            return new Tile(top, left, (y + 1) * SIZE / down - top, (x + 1) * SIZE / across - left);
        }
    }

    public static void main(String[] args) throws IOException {
        File file = new File(args.length > 0 ? args[0] : "waves.png");
        try (ProcessGroup world = Rankwire.init()) {
            int rank = world.rank(), ranks = world.size(), across = (int) Math.sqrt(ranks);
            while (ranks % across != 0) across--;
            Tile tile = Tile.of(rank, ranks, across);
            int rows = tile.rows, columns = tile.columns, width = columns + 2;

            // The cells around the tile are the halo, which stays zero at the shore.
            float[] now = new float[(rows + 2) * width];
            for (int i = 0; i < rows * columns; i++) {
                int x = tile.left + i % columns, y = tile.top + i / columns;
                now[(i / columns + 1) * width + i % columns + 1] = drop(x - 150, y - 120) + drop(x - 260, y - 250);
            }
            float[] before = now.clone();

            for (int step = 0; step < STEPS; step++) {
                Tensor grid = Tensor.wrap(now).reshape(rows + 2, width);
                Tensor byRow = grid.narrow(1, 1, columns), byColumn = grid.narrow(0, 1, rows).transpose(0, 1);
                List<P2POp> halo = new ArrayList<>();
                if (tile.top > 0) halo.addAll(swap(byRow, 1, 0, rank - across));
                if (tile.top + rows < SIZE) halo.addAll(swap(byRow, rows, rows + 1, rank + across));
                if (tile.left > 0) halo.addAll(swap(byColumn, 1, 0, rank - 1));
                if (tile.left + columns < SIZE) halo.addAll(swap(byColumn, columns, columns + 1, rank + 1));
                List<Request> exchange = world.batch(halo);
                for (int row = 2; row < rows; row++) advance(now, before, width, row, 2, columns - 1, 1);
                Request.awaitAll(exchange);
                for (int row = 1; row <= rows; row++) {
                    advance(now, before, width, row, 1, columns, row == 1 || row == rows ? 1 : columns - 1);
                }

                float[] next = before;
                before = now;
                now = next;
            }

            world.isend(Tensor.wrap(now).reshape(rows + 2, width).narrow(0, 1, rows).narrow(1, 1, columns), 0, 1);
            if (rank == 0) {
                Tensor pond = Tensor.zeros(DType.FLOAT32, SIZE, SIZE);
                for (int owner = 0; owner < ranks; owner++) {
                    Tile its = Tile.of(owner, ranks, across);
                    world.irecv(pond.narrow(0, its.top, its.rows).narrow(1, its.left, its.columns), owner, 1);
                }
                draw(pond.toFloatArray(), file);
            }
        }
    }

    /** Sends one line of cells to a neighbour, and receives its line into another. */
    static List<P2POp> swap(Tensor lines, int edge, int halo, int neighbour) {
        return List.of(P2POp.send(lines.select(0, edge), neighbour), P2POp.recv(lines.select(0, halo), neighbour));
    }

    static float drop(int dx, int dy) {
        double distance = Math.hypot(dx, dy);
        return (float) (Math.cos(distance / 2.5) * Math.exp(-distance * distance / 800));
    }

    /** One step of the wave equation for some cells of a row, whose next heights replace those of the step before. */
    static void advance(float[] now, float[] before, int width, int row, int first, int last, int every) {
        for (int i = row * width + first; i <= row * width + last; i += every) {
            float bend = now[i - 1] + now[i + 1] + now[i - width] + now[i + width] - 4 * now[i];
            before[i] = 2 * now[i] - before[i] + 0.25f * bend;
        }
    }

    static void draw(float[] heights, File file) throws IOException {
        BufferedImage image = new BufferedImage(SIZE, SIZE, BufferedImage.TYPE_INT_RGB);
        for (int i = 0; i < heights.length; i++) {
            float light = Math.clamp(0.5f + 3 * heights[i], 0, 1);
            image.setRGB(i % SIZE, i / SIZE, new Color(light * light, light, 0.4f + 0.6f * light).getRGB());
        }
        try (OutputStream out = new FileOutputStream(file)) {
            ImageIO.write(image, "png", out);
        }
        System.out.println("wrote " + file);
    }
}
