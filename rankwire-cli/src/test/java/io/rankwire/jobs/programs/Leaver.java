package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.Tensor;
import java.util.Arrays;

/**
 * Rank 0 sends rank 1 a small tensor and two that are over its budget, and leaves. Rank 1 asks for them only once a file
 * exists, and then talks to rank 2. The arguments are rank 0's way of leaving, and the file.
 */
public final class Leaver {
    /** A budget that the small tensor fits in, and the large ones do not. */
    public static final String BUDGET = "1MiB";

    private static final int LARGE = 1 << 20;
    private static final int NEVER_SENT = 3;

    /** How rank 0 leaves. */
    public enum Way {
        CLOSE,
        RETURN,
        SYSTEM_EXIT,
        THROW
    }

    private Leaver() {}

    public static void main(String[] args) throws InterruptedException {
        ProcessGroup world = Rankwire.init();
        if (world.rank() == 0) {
            sendAndLeave(world, Way.valueOf(args[0]));
            return;
        }
        try (world) {
            try {
                world.recvNew(0, NEVER_SENT);
            } catch (PeerLostException announced) {
                System.out.println("no more is coming: " + announced.getMessage());
            }
            if (world.rank() == 1) {
                Cues.await(args[1]);
                receive(world);
            }
            Checked.talk(world.newGroup(1, 2).orElseThrow());
            System.out.println("survived");
        }
    }

    private static void sendAndLeave(ProcessGroup world, Way way) {
        int[] array = new int[LARGE];
        Arrays.fill(array, 2);
        world.isend(Tensor.full(DType.INT32, 1, 10), 1, 0);
        world.isend(Tensor.wrap(array), 1, 1);
        world.isend(Tensor.full(DType.INT32, 3, LARGE), 1, 2);
        switch (way) {
            case CLOSE -> world.close();
            case RETURN -> {}
            case SYSTEM_EXIT -> System.exit(0);
            case THROW -> throw new IllegalStateException("a bug in the program");
        }
    }

    private static void receive(ProcessGroup world) {
        try {
            for (int tag = 0; tag < NEVER_SENT; tag++) {
                Checked.expect(world.recvNew(0, tag).tensor(), tag + 1);
                System.out.println("received tag " + tag);
            }
        } catch (PeerLostException loss) {
            Cues.reportLoss(loss);
        }
    }
}
