package io.rankwire.cli.launch.output;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;

/** Cuts a stream of bytes into whole, prefixed lines, without decoding it. Thread-safe. */
final class LineBuffer {
    /** A longer line is passed on in pieces, each as a line of its own. */
    static final int MAX_LINE_BYTES = 1 << 20;

    private static final int MAX_CONTINUATION_BYTES = 3;

    private final byte[] prefix;
    private final Consumer<byte[]> sink;
    private final ByteArrayOutputStream partial = new ByteArrayOutputStream();
    private final ByteArrayOutputStream whole = new ByteArrayOutputStream();

    /** The sink gets one or more whole lines at a time. */
    LineBuffer(String prefix, Consumer<byte[]> sink) {
        this.prefix = prefix.getBytes(US_ASCII);
        this.sink = sink;
    }

    synchronized void append(byte[] bytes, int length) {
        int start = 0;
        int excess = partial.size() - MAX_LINE_BYTES;
        for (int i = 0; i < length; i++, excess++) {
            boolean newline = bytes[i] == '\n';
            if (newline || (excess >= 0 && mayCutBefore(bytes[i], excess))) {
                partial.write(bytes, start, i - start);
                endLine();
                start = newline ? i + 1 : i;
                excess = i - start - MAX_LINE_BYTES;
            }
        }
        partial.write(bytes, start, length - start);
        passOn();
    }

    /** Passes on a last line that has no newline. */
    synchronized void finish() {
        if (partial.size() > 0) {
            endLine();
            passOn();
        }
    }

    /** Keeps a UTF-8 character in one piece. */
    private static boolean mayCutBefore(byte next, int excessBytes) {
        return (next & 0xC0) != 0x80 || excessBytes >= MAX_CONTINUATION_BYTES;
    }

    private void endLine() {
        whole.writeBytes(prefix);
        whole.writeBytes(partial.toByteArray());
        whole.write('\n');
        partial.reset();
    }

    private void passOn() {
        if (whole.size() > 0) {
            sink.accept(whole.toByteArray());
            whole.reset();
        }
    }
}
