import io.rankwire.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.security.*;
import java.util.*;

/**
 * Data-parallel training in which a lost rank is replaced. The survivors repair the group, the rank that is furthest on
 * broadcasts its state, and the result is that of an unbroken run, bit for bit. The arguments are the number of steps, and a
 * rank that crashes at step 20. A file named "stop" in the working folder ends the training early.
 *
 * <pre>./rankwire run -n 3 --max-replacements 1 examples/Replacement.java 200 0</pre>
 */
public class Replacement {
    static final int FEATURES = 8192;

    /** The weights of a linear model, and then their sums over all steps, which give the averaged model. */
    static double[] state = new double[2 * FEATURES];

    /** How many steps the state has had, or -1 on a replacement that has not been given one. */
    static long step;

    public static void main(String[] args) throws NoSuchAlgorithmException {
        long steps = args.length > 0 ? Long.parseLong(args[0]) : 200;
        int victim = args.length > 1 ? Integer.parseInt(args[1]) : -1;
        try (ProcessGroup world = Rankwire.init();
                Tensor gradient = Tensor.zeros(DType.FLOAT64, FEATURES + 1)) {
            boolean isReplacement = world.newcomers().length > 0;
            step = isReplacement ? -1 : 0;
            ProcessGroup group = world;
            while (true) {
                try {
                    catchUp(group);
                    long first = step;
                    while (step < steps && train(group, gradient)) {
                        if (step == first + 1) {
                            System.out.println("rank " + group.rank() + " trains on from step " + first);
                        }
                        if (step == 20 && group.rank() == victim && !isReplacement) {
                            Runtime.getRuntime().halt(1);
                        }
                    }
                    break;
                } catch (PeerLostException e) {
                    group = group.repair();
                }
            }
            System.out.println("after " + step + " steps the weights have the digest " + digest());
        }
    }

    static String digest() throws NoSuchAlgorithmException {
        ByteBuffer bytes = ByteBuffer.allocate(state.length * Double.BYTES);
        bytes.asDoubleBuffer().put(state);
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes.array()), 0, 12);
    }

    /** The failed step may have finished on some survivors, so all take the state of the one that is furthest on. */
    static void catchUp(ProcessGroup group) {
        long[] steps = new long[group.size()];
        group.allGather(Tensor.wrap(steps), Tensor.wrap(new long[] {step}));
        int root = 0;
        for (int rank = 1; rank < steps.length; rank++) {
            root = steps[rank] > steps[root] ? rank : root;
        }
        if (steps[root] < 0) {
            throw new IllegalStateException("all the ranks that had the weights are lost");
        }
        // Into a copy, since a broadcast that fails may leave half of its tensor written.
        double[] received = state.clone();
        group.broadcast(Tensor.wrap(received), root);
        state = received;
        step = steps[root];
    }

    /** Takes one step, or returns false on all ranks if one has seen the file "stop". */
    static boolean train(ProcessGroup group, Tensor gradient) {
        // A sample depends only on the step and the rank, so a replacement reads what its predecessor would have.
        SplittableRandom random = new SplittableRandom(step * group.size() + group.rank());
        double[] sample = new double[FEATURES + 1];
        double error = random.nextGaussian();
        for (int i = 0; i < FEATURES; i++) {
            sample[i] = random.nextDouble(-1, 1);
            error += (state[i] - i % 7) * sample[i];
        }
        for (int i = 0; i < FEATURES; i++) {
            sample[i] *= error;
        }
        sample[FEATURES] = Files.exists(Path.of("stop")) ? 1 : 0;

        group.allReduce(gradient.copyFrom(sample), ReduceOp.AVG);

        gradient.copyTo(0, sample, 0, sample.length);
        if (sample[FEATURES] > 0) {
            return false;
        }
        for (int i = 0; i < FEATURES; i++) {
            state[i] -= sample[i] / FEATURES;
            state[FEATURES + i] += state[i];
        }
        step++;
        return true;
    }
}
