import io.rankwire.*;
import java.awt.Color;
import java.awt.image.BufferedImage;
import java.io.*;
import java.util.*;
import javax.imageio.ImageIO;

/**
 * Two drops fall into a square pond, and the picture of their waves goes to a PNG file. Each rank owns a band of rows.
 * While its edge rows travel to its neighbours and theirs arrive in its halo, it computes the rows that need neither.
 *
 * <pre>./rankwire run -n 3 examples/Halo.java waves.png</pre>
 */
public class Halo {
    static final int SIZE = 400, STEPS = 300;

    public static void main(String[] args) throws IOException {
        File file = new File(args.length > 0 ? args[0] : "waves.png");
        try (ProcessGroup world = Rankwire.init()) {
            int rank = world.rank(), ranks = world.size();
            int top = rank * SIZE / ranks, rows = (rank + 1) * SIZE / ranks - top;

            // Rows 1 to `rows` are this rank's. The rows around them are the halo, which stays zero at the shore.
            float[] now = new float[(rows + 2) * SIZE];
            for (int i = SIZE; i < (rows + 1) * SIZE; i++) {
                int x = i % SIZE, y = top + i / SIZE - 1;
                now[i] = drop(x - 150, y - 120) + drop(x - 260, y - 250);
            }
            float[] before = now.clone();

            for (int step = 0; step < STEPS; step++) {
                Tensor band = Tensor.wrap(now).reshape(rows + 2, SIZE);
                List<P2POp> halo = new ArrayList<>();
                if (rank > 0) {
                    halo.add(P2POp.send(band.slice(1, 2), rank - 1, 0));
                    halo.add(P2POp.recv(band.slice(0, 1), rank - 1, 0));
                }
                if (rank < ranks - 1) {
                    halo.add(P2POp.send(band.slice(rows, rows + 1), rank + 1, 0));
                    halo.add(P2POp.recv(band.slice(rows + 1, rows + 2), rank + 1, 0));
                }
                List<Request> exchange = world.batch(halo);
                for (int row = 2; row < rows; row++) advance(now, before, row);
                Request.awaitAll(exchange);
                advance(now, before, 1);
                if (rows > 1) advance(now, before, rows);

                float[] next = before;
                before = now;
                now = next;
            }

            long[] counts = new long[ranks];
            Arrays.setAll(counts, r -> ((r + 1) * SIZE / ranks - r * SIZE / ranks) * SIZE);
            Tensor pond = rank == 0 ? Tensor.zeros(DType.FLOAT32, SIZE * SIZE) : null;
            world.gather(pond, Tensor.wrap(now).slice(SIZE, (rows + 1) * SIZE), counts, 0);
            if (rank == 0) draw(pond.toFloatArray(), file);
        }
    }

    static float drop(int dx, int dy) {
        double distance = Math.hypot(dx, dy);
        return (float) (Math.cos(distance / 2.5) * Math.exp(-distance * distance / 800));
    }

    /** One step of the wave equation for one row, whose next heights replace those of the step before. */
    static void advance(float[] now, float[] before, int row) {
        for (int i = row * SIZE + 1; i < (row + 1) * SIZE - 1; i++) {
            float bend = now[i - 1] + now[i + 1] + now[i - SIZE] + now[i + SIZE] - 4 * now[i];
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
