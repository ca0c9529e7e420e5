package io.rankwire.cli.launch.output;

import io.rankwire.internal.store.Deadline;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Copies one output stream of a rank to line buffers, on a thread that sleeps while the rank is silent. */
final class OutputPump {
    private static final int READ_BYTES = 16 << 10;
    private static final Duration SILENCE = Duration.ofMillis(500);

    private final InputStream source;
    private final List<LineBuffer> targets;
    private final byte[] bytes = new byte[READ_BYTES];
    private final Thread thread;

    /** Odd while the thread waits for the rank, even while it passes bytes on. Written by that thread only. */
    private volatile long phase;

    private volatile @Nullable Deadline lastCall;

    OutputPump(InputStream source, List<LineBuffer> targets) {
        this.source = source;
        this.targets = targets;
        thread = Thread.ofPlatform().daemon().name("output").start(this::run);
    }

    private void run() {
        try {
            try (source) {
                copy();
            } catch (IOException e) {
                Console.say("lost some of a rank's output: " + e.getMessage());
            }
            finishLines();
        } catch (InterruptedException e) {
            throw new IllegalStateException("nothing interrupts this thread", e);
        }
    }

    private void copy() throws IOException, InterruptedException {
        // The JDK closes the pipe of a process that has ended, once it gets this monitor. But a script may end of a
        // signal while its program is still writing a checkpoint, and printing.
        synchronized (source) {
            for (Deadline end = null; end == null || !end.hasPassed(); end = lastCall) {
                if (copyOnce() < 0) {
                    return;
                }
            }
            // All that the rank itself wrote is in the pipe by now, and a child of it might never stop.
            for (int left = source.available(); left > 0; ) {
                int length = copyOnce();
                left = length < 0 ? 0 : left - length;
            }
        }
    }

    private int copyOnce() throws IOException, InterruptedException {
        long before = phase;
        phase = before + 1;
        int length = source.read(bytes);
        phase = before + 2;
        for (LineBuffer target : targets) {
            target.append(bytes, Math.max(0, length));
        }
        return length;
    }

    private void finishLines() throws InterruptedException {
        for (LineBuffer target : targets) {
            target.finish();
        }
    }

    /**
     * Waits for the last output of a rank that has ended. It waits for a slow reader of the launcher's output, but not
     * for a child of the rank that holds the pipe open.
     */
    void drain() throws InterruptedException {
        lastCall = Deadline.after(SILENCE);
        for (long before = phase; !thread.join(SILENCE); before = phase) {
            if (before % 2 == 1 && phase == before) {
                finishLines();
                return;
            }
        }
    }
}
