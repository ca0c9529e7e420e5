package io.rankwire.spark;

import io.rankwire.Options;
import io.rankwire.RankwireException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.apache.spark.BarrierTaskContext;

/**
 * Where the tasks of one attempt meet. Rank 0 picks a port and a token, and one {@code allGather} tells the others. Both
 * are new each time, so nothing that is left of an earlier attempt can join.
 */
final class Meeting implements AutoCloseable {
    private static final int TOKEN_BYTES = 32;

    /** Linux lets the store listen on a port that is still reserved, so nobody can take it in between. */
    private static final boolean STAYS_RESERVED = System.getProperty("os.name").equals("Linux");

    private final BarrierTaskContext task;
    private final Socket reservation = new Socket();

    Meeting(BarrierTaskContext task) {
        this.task = task;
    }

    /** Waits for all tasks, and completes the options. Close this once the world has started. */
    Options agree(Options.Builder options) throws IOException {
        int running = task.getTaskInfos().length;
        if (running < task.numPartitions()) {
            // Spark resubmits only the partitions whose results it has lost, but all of them after a failure.
            throw new RankwireException("Spark started only " + running + " of the " + task.numPartitions()
                    + " ranks, to replace lost results; rank " + task.partitionId()
                    + " fails so that it runs them all");
        }
        String[] invitation = task.allGather(task.partitionId() == 0 ? invite() : "")[0].split(" ", 2);
        if (!STAYS_RESERVED) {
            reservation.close();
        }
        return options.initMethod(invitation[0])
                .token(invitation[1])
                .rank(task.partitionId())
                .worldSize(task.numPartitions())
                .build();
    }

    private String invite() {
        String executor = task.getTaskInfos()[0].address();
        String host = executor.substring(0, executor.lastIndexOf(':'));
        try {
            reservation.setReuseAddress(true);
            reservation.bind(new InetSocketAddress(host, 0));
        } catch (IOException e) {
            throw new RankwireException(
                    "rank 0 cannot listen on " + host + ", the address by which Spark knows its executor: " + e
                            + "; executors must reach the driver and each other without address translation",
                    e);
        }
        byte[] token = new byte[TOKEN_BYTES];
        new SecureRandom().nextBytes(token);
        return "tcp://" + host + ":" + reservation.getLocalPort() + " "
                + HexFormat.of().formatHex(token);
    }

    @Override
    public void close() throws IOException {
        reservation.close();
    }
}
