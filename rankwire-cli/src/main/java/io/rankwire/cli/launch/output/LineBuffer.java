package io.rankwire.cli.launch.output;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * Cuts a stream of bytes into prefixed lines, without decoding it. A line that stays unfinished, such as a prompt or a
 * progress bar, is shown as far as it goes. If another stream breaks it off, it is written again from its start when
 * there is more of it. Guarded by the destination's monitor.
 */
final class LineBuffer {
    /** A longer line is passed on in pieces, each as a line of its own. */
    static final int MAX_LINE_BYTES = 1 << 20;

    /** How long a line may stay unfinished before it is shown. */
    private static final Executor AFTER_A_MOMENT = CompletableFuture.delayedExecutor(50, MILLISECONDS);

    /** How long others then wait for its end, so that a rank which is merely slow keeps its lines whole. */
    private static final Duration RESERVATION = Duration.ofSeconds(1);

    /** A longer line that was broken off is written again only once it is finished. */
    private static final int MAX_REPEATED_BYTES = 1024;

    private static final int MAX_CONTINUATION_BYTES = 3;

    private final byte[] prefix;
    private final Destination destination;
    private final Consumer<byte[]> sink;
    private final Executor later;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private final ByteArrayOutputStream ready = new ByteArrayOutputStream();
    private int shownBytes;
    private long endedLines;
    private boolean showsLater;

    LineBuffer(String prefix, Destination destination, Consumer<byte[]> sink) {
        this(prefix, destination, sink, AFTER_A_MOMENT);
    }

    LineBuffer(String prefix, Destination destination, Consumer<byte[]> sink, Executor later) {
        this.prefix = prefix.getBytes(US_ASCII);
        this.destination = destination;
        this.sink = sink;
        this.later = later;
    }

    void append(byte[] bytes, int length) throws InterruptedException {
        synchronized (destination) {
            int start = 0;
            for (int i = 0; i < length; i++) {
                boolean newline = bytes[i] == '\n';
                if (newline || mayCutBefore(bytes[i], line.size() + i - start - MAX_LINE_BYTES)) {
                    destination.awaitFreeFor(this);
                    line.write(bytes, start, i - start);
                    endLine();
                    start = newline ? i + 1 : i;
                }
            }
            line.write(bytes, start, length - start);
            if (destination.hasOpenLineOf(this)) {
                show();
            } else {
                showLater();
            }
            passOn();
        }
    }

    /** Ends a last line that has no newline. */
    void finish() throws InterruptedException {
        synchronized (destination) {
            if (line.size() > 0) {
                destination.awaitFreeFor(this);
                endLine();
                passOn();
            }
        }
    }

    /** For the destination, which has this stream's unfinished line. */
    void writeLineBreak() {
        sink.accept(new byte[] {'\n'});
    }

    /** Keeps a UTF-8 character in one piece. */
    private static boolean mayCutBefore(byte next, int excessBytes) {
        return excessBytes >= 0 && ((next & 0xC0) != 0x80 || excessBytes >= MAX_CONTINUATION_BYTES);
    }

    private void endLine() {
        boolean wasEndedByAnother = shownBytes > 0 && shownBytes == line.size() && !destination.hasOpenLineOf(this);
        if (!wasEndedByAnother) {
            render(line.toByteArray());
            ready.write('\n');
            destination.closeLine();
        }
        line.reset();
        shownBytes = 0;
        endedLines++;
    }

    private void showLater() {
        if (showsLater || line.size() == shownBytes || shownBytes > MAX_REPEATED_BYTES) {
            return;
        }
        showsLater = true;
        long linesBefore = endedLines;
        later.execute(() -> {
            synchronized (destination) {
                showsLater = false;
                if (endedLines == linesBefore && destination.isFreeFor(this)) {
                    show();
                    passOn();
                } else {
                    showLater();
                }
            }
        });
    }

    /** Shows the unfinished line. Nobody waits for a progress bar, of which only the last drawing is kept. */
    private void show() {
        byte[] bytes = line.toByteArray();
        boolean wasOpen = destination.hasOpenLineOf(this);
        int drawing = render(bytes);
        if (drawing > 0 || bytes[bytes.length - 1] == '\r') {
            destination.openLine(this, Duration.ZERO);
        } else if (!wasOpen) {
            destination.openLine(this, shownBytes == 0 ? RESERVATION : Duration.ZERO);
        }
        line.reset();
        line.write(bytes, drawing, bytes.length - drawing);
        shownBytes = line.size();
    }

    /** Readies what the destination lacks, with a prefix after each carriage return. Returns where the last one ends. */
    private int render(byte[] bytes) {
        int start = shownBytes;
        if (!destination.hasOpenLineOf(this)) {
            destination.breakLine();
            ready.writeBytes(prefix);
            start = 0;
        }
        int drawing = 0;
        for (int i = Math.max(1, start); i < bytes.length; i++) {
            if (bytes[i - 1] == '\r' && bytes[i] != '\r') {
                ready.write(bytes, start, i - start);
                ready.writeBytes(prefix);
                start = i;
                drawing = i;
            }
        }
        ready.write(bytes, start, bytes.length - start);
        return drawing;
    }

    private void passOn() {
        if (ready.size() > 0) {
            sink.accept(ready.toByteArray());
            ready.reset();
        }
    }
}
