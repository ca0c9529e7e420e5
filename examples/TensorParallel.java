import static io.rankwire.DType.FLOAT64;

import io.rankwire.*;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.concurrent.*;

/**
 * Serves a toy language model whose weights are split among 1 to 4 ranks. Each rank maps the file of weights and takes
 * views of its shards. Rank 0 answers requests from a pool of threads, and the other ranks wait for them for ever.
 *
 * <pre>./rankwire run -n 3 examples/TensorParallel.java weights.bin</pre>
 */
public class TensorParallel {
    static final int LETTERS = 26, WIDTH = 24, HIDDEN = 50, THREADS = 2, STEPS = 8;
    static final Duration TIMEOUT = Duration.ofSeconds(2);

    /** This rank's shards: some columns of the embedding, some hidden units, and the scores of some letters. */
    record Model(Tensor embedding, Tensor up, Tensor down, Tensor head, long firstLetter) {}

    public static void main(String[] args) throws Exception {
        try (ProcessGroup world = Rankwire.init(); ExecutorService pool = Executors.newFixedThreadPool(THREADS)) {
            Model model = load(world, Path.of(args.length > 0 ? args[0] : "weights.bin"));
            BlockingQueue<ProcessGroup> free = new LinkedBlockingQueue<>();
            for (int i = 0; i < THREADS; i++) free.add(world.duplicate("requests-" + i).withTimeout(TIMEOUT));

            if (world.rank() > 0) {
                for (var worker : free.stream().map(group -> pool.submit(() -> work(group, model))).toList()) worker.get();
                return;
            }
            answer(pool, free, model, "abc", "hello", "rank");
            Thread.sleep(TIMEOUT.plusMillis(500));
            answer(pool, free, model, "later", "again");
            for (ProcessGroup group : free) group.broadcastString("", 0);
        }
    }

    /** Each request has one of the groups to itself while it runs. */
    static void answer(ExecutorService pool, BlockingQueue<ProcessGroup> free, Model model, String... prompts)
            throws Exception {
        List<Callable<String>> requests = Arrays.stream(prompts).<Callable<String>>map(prompt -> () -> {
            ProcessGroup group = free.take();
            String text = generate(group, model, group.broadcastString(prompt, 0));
            free.add(group);
            return prompt + " -> " + text;
        }).toList();
        for (Future<String> reply : pool.invokeAll(requests)) System.out.println(reply.get());
    }

    static void work(ProcessGroup group, Model model) {
        ProcessGroup idle = group.withTimeout(ChronoUnit.FOREVER.getDuration());
        for (String prompt; !(prompt = idle.broadcastString(null, 0)).isEmpty(); ) generate(group, model, prompt);
    }

    static String generate(ProcessGroup group, Model model, String prompt) {
        String text = prompt;
        for (int step = 0; step < STEPS; step++) {
            // The input counts the letters so far, the later ones more.
            double[] letters = new double[LETTERS];
            for (int i = 0; i < text.length(); i++) letters[text.charAt(i) - 'a'] += i * i;
            Tensor x = Tensor.zeros(FLOAT64, 1, WIDTH);
            group.allGather(x, times(Tensor.wrap(letters), model.embedding, false), 1);

            // The block: columns of one layer and the matching rows of the next, so one sum joins the ranks.
            Tensor y = times(times(x, model.up, true), model.down, false);
            group.allReduce(y, ReduceOp.SUM);

            Tensor scores = times(y, model.head, false);
            long best = 0;
            for (long i = 1; i < scores.count(); i++) if (scores.getDouble(i) > scores.getDouble(best)) best = i;
            Tensor letter = Tensor.full(DType.INT64, model.firstLetter + best, 1);
            group.allReduceIndexed(scores.select(1, best), letter, ReduceOp.MAX);
            text += (char) ('a' + letter.getLong(0));
        }
        return text.substring(prompt.length());
    }

    static Tensor times(Tensor row, Tensor matrix, boolean rectified) {
        double[] in = row.toDoubleArray(), out = new double[(int) matrix.shape()[1]];
        for (int j = 0; j < out.length; j++) {
            for (int i = 0; i < in.length; i++) out[j] += in[i] * matrix.getDouble((long) i * out.length + j);
            if (rectified) out[j] = Math.max(0, out[j]);
        }
        return Tensor.wrap(out).reshape(1, -1);
    }

    /** If there is no file, rank 0 makes one up. Its weights are small whole numbers, so no sum depends on the number of ranks. */
    static Model load(ProcessGroup world, Path file) throws Exception {
        int rows = 2 * LETTERS + 2 * HIDDEN;
        if (world.rank() == 0 && Files.notExists(file)) {
            Tensor made = Tensor.wrap(new Random(1).ints(rows * WIDTH, -4, 5).toArray()).to(DType.FLOAT8_E4M3);
            Files.write(file, made.toByteArray());
        }
        world.barrier();
        try (FileChannel channel = FileChannel.open(file)) {
            var memory = channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), Arena.ofAuto());
            Tensor all = Tensor.wrap(memory, DType.FLOAT8_E4M3, rows, WIDTH);
            return new Model(
                    shard(world, all.narrow(0, 0, LETTERS), 1),
                    shard(world, all.narrow(0, LETTERS, HIDDEN).transpose(0, 1), 1),
                    shard(world, all.narrow(0, LETTERS + HIDDEN, HIDDEN), 0),
                    shard(world, all.narrow(0, LETTERS + 2 * HIDDEN, LETTERS).transpose(0, 1), 1),
                    world.rank() * LETTERS / world.size());
        }
    }

    static Tensor shard(ProcessGroup world, Tensor weights, int dim) {
        long length = weights.shape()[dim], start = world.rank() * length / world.size();
        return weights.narrow(dim, start, (world.rank() + 1) * length / world.size() - start);
    }
}
