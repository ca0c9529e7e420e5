package io.rankwire.cli.bench;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.Console;
import java.io.OutputStream;
import java.io.PrintStream;

/**
 * Shows rank 0's table and progress as the command's own, without the launcher's prefix. On a terminal, each line of
 * progress takes the place of the one before. Thread-safe.
 */
public final class RankZeroOutput implements AutoCloseable {
    private static final String PREFIX = "[0] ";
    private static final String ERASE_LINE = "\r\033[K";

    private final PrintStream out = System.out;
    private final PrintStream err = System.err;
    private final boolean onTerminal = isOnTerminal();
    private boolean showsProgress;

    private RankZeroOutput() {}

    /** Replaces the standard streams, which the launcher must not have used yet. */
    public static RankZeroOutput install() {
        RankZeroOutput output = new RankZeroOutput();
        System.setOut(output.linesTo(output.out));
        System.setErr(output.linesTo(output.err));
        return output;
    }

    @SuppressWarnings("SystemConsoleNull") // Since JDK 25 it can be null again.
    private static boolean isOnTerminal() {
        Console console = System.console();
        return console != null && console.isTerminal() && !"dumb".equals(System.getenv("TERM"));
    }

    /** Latin-1 passes any bytes through unchanged. */
    private PrintStream linesTo(PrintStream target) {
        OutputStream lines = new OutputStream() {
            private final ByteArrayOutputStream line = new ByteArrayOutputStream();

            @Override
            public void write(int next) {
                if (next == '\n') {
                    show(line.toString(ISO_8859_1), target);
                    line.reset();
                } else {
                    line.write(next);
                }
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                for (int i = 0; i < length; i++) {
                    write(bytes[offset + i]);
                }
            }
        };
        return new PrintStream(lines, true, target.charset());
    }

    @SuppressWarnings("ReferenceEquality") // Streams have no other.
    private synchronized void show(String line, PrintStream target) {
        String bare = line.startsWith(PREFIX) ? line.substring(PREFIX.length()) : line;
        boolean progress = target == err && Progress.isLine(bare);
        eraseProgress();
        showsProgress = progress && onTerminal;
        target.writeBytes(
                ((progress || target == out ? bare : line) + (showsProgress ? "" : "\n")).getBytes(ISO_8859_1));
        target.flush();
    }

    private synchronized void eraseProgress() {
        if (showsProgress) {
            err.print(ERASE_LINE);
            err.flush();
            showsProgress = false;
        }
    }

    @Override
    public void close() {
        eraseProgress();
        System.setOut(out);
        System.setErr(err);
    }
}
