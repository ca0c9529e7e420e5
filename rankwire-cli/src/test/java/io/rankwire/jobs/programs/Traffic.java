package io.rankwire.jobs.programs;

import io.rankwire.DType;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Rankwire;
import io.rankwire.RankwireException;
import io.rankwire.ReduceOp;
import io.rankwire.Request;
import io.rankwire.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * Swaps checked data between a victim and all other ranks until the victim is lost. Then the survivors talk among
 * themselves. The arguments are the victim, an {@link Activity} and a seed.
 */
public final class Traffic {
    private static final int LARGE = 2 << 20;
    private static final List<Activity> MIXTURE =
            List.of(Activity.EAGER, Activity.MAPPED, Activity.STREAMED, Activity.COLLECTIVE);

    private final ProcessGroup world;
    private final int victim;
    private final int[] survivors;

    private Traffic(ProcessGroup world, int victim) {
        this.world = world;
        this.victim = victim;
        this.survivors =
                IntStream.range(0, world.size()).filter(rank -> rank != victim).toArray();
    }

    public static void main(String[] args) {
        System.out.println("starting");
        try (ProcessGroup world = Rankwire.init()) {
            new Traffic(world, Integer.parseInt(args[0]))
                    .run(Activity.valueOf(args[1]), new Random(Long.parseLong(args[2])));
        }
    }

    private void run(Activity activity, Random random) {
        System.out.println("joined");
        try {
            step(Activity.EAGER, 1, 0);
            System.out.println("running");
            for (int round = 1; ; round++) {
                Activity next = activity == Activity.MIXED ? MIXTURE.get(random.nextInt(MIXTURE.size())) : activity;
                int large = activity == Activity.MIXED ? 1 + random.nextInt(LARGE >> random.nextInt(12)) : LARGE;
                step(next, next == Activity.EAGER ? 1 + random.nextInt(1000) : large, round % 100_000);
            }
        } catch (PeerLostException loss) {
            Cues.reportLoss(loss);
        }
        world.newGroup(survivors).ifPresent(group -> {
            Checked.talk(group);
            System.out.println("survived");
        });
    }

    private void step(Activity activity, int count, int round) {
        if (activity == Activity.IDLE && world.rank() == victim) {
            // A wait with a limit counts as running, so this is no deadlock.
            world.irecvNew(survivors[0]).await(Duration.ofHours(1));
        } else if (activity == Activity.IDLE) {
            world.recvNew(victim);
        } else if (activity == Activity.COLLECTIVE) {
            try (Tensor sum = Tensor.full(DType.INT32, round + world.rank(), count)) {
                world.allReduce(sum, ReduceOp.SUM);
                Checked.expect(sum, (long) round * world.size() + world.size() * (world.size() - 1L) / 2);
            }
        } else {
            for (int peer : world.rank() == victim ? survivors : new int[] {victim}) {
                swap(peer, activity, count, round);
            }
        }
    }

    private void swap(int peer, Activity activity, int count, int round) {
        try (Tensor mine = tensor(activity, count).fill(value(round, world.rank()));
                Tensor theirs = tensor(activity, count)) {
            Request received = world.irecv(theirs, peer);
            Request sent = world.isend(mine, peer);
            try {
                received.await();
            } catch (PeerLostException loss) {
                expectUntouchedOrUnreadable(theirs);
                throw loss;
            }
            Checked.expect(theirs, value(round, peer));
            sent.await();
        }
    }

    private static void expectUntouchedOrUnreadable(Tensor tensor) {
        try {
            Checked.expect(tensor, 0);
        } catch (RankwireException halfWritten) {
            System.out.println("a half-written tensor cannot be read");
        }
    }

    private static Tensor tensor(Activity activity, int count) {
        return activity == Activity.STREAMED ? Tensor.wrap(new int[count]) : Tensor.zeros(DType.INT32, count);
    }

    private int value(int round, int sender) {
        return 1 + round * world.size() + sender;
    }
}
