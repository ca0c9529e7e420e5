package io.rankwire.jobs.programs;

import io.rankwire.PeerLostException;
import java.nio.file.Files;
import java.nio.file.Path;

/** How a rank and its test talk: the test creates files, and the rank prints lines. */
final class Cues {
    private Cues() {}

    static void await(String file) throws InterruptedException {
        while (!Files.exists(Path.of(file))) {
            Thread.sleep(10);
        }
    }

    /** The time is taken here, so that it does not include the test's delay in reading it. */
    static void reportLoss(PeerLostException loss) {
        long millis = System.currentTimeMillis();
        System.out.println("lost rank " + loss.rank() + " at " + millis + ": " + loss.getMessage());
    }
}
