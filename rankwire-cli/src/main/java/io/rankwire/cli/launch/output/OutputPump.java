package io.rankwire.cli.launch.output;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;

/** Copies one output stream of a rank to line buffers, on a thread that sleeps while the rank is silent. */
final class OutputPump {
    private static final int READ_BYTES = 16 << 10;
    private static final Duration SILENCE = Duration.ofMillis(500);

    private final List<LineBuffer> targets;
    private final Thread thread;

    /** Odd while the thread waits for the rank, even while it passes bytes on. Written by that thread only. */
    private volatile long phase;

    OutputPump(InputStream source, List<LineBuffer> targets) {
        this.targets = targets;
        thread = Thread.ofPlatform().daemon().name("output").start(() -> copy(source));
    }

    private void copy(InputStream source) {
        byte[] bytes = new byte[READ_BYTES];
        try (source) {
            for (long reads = 0; ; reads++) {
                phase = 2 * reads + 1;
                int length = source.read(bytes);
                phase = 2 * reads + 2;
                if (length < 0) {
                    return;
                }
                targets.forEach(target -> target.append(bytes, length));
            }
        } catch (IOException e) {
            Console.say("lost some of a rank's output: " + e.getMessage());
        } finally {
            targets.forEach(LineBuffer::finish);
        }
    }

    /**
     * Waits for the last output of a rank that has ended. It waits for a slow reader of the launcher's output, but not
     * for a child of the rank that holds the pipe open in silence.
     */
    void drain() throws InterruptedException {
        for (long before = phase; !thread.join(SILENCE); before = phase) {
            if (before % 2 == 1 && phase == before) {
                targets.forEach(LineBuffer::finish);
                return;
            }
        }
    }
}
