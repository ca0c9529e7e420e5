package io.rankwire.cli.launch.output;

import static io.rankwire.cli.launch.output.LineBuffer.MAX_LINE_BYTES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("unit")
@SuppressWarnings({"JdkObsolete", "ThreadPriorityCheck"}) // Two threads write, and one waits for the other.
class LineBufferTest {
    private final Destination terminal = new Destination();
    private final StringBuffer screen = new StringBuffer();
    private final Queue<Runnable> timers = new ConcurrentLinkedQueue<>();
    private final LineBuffer first = stream("[0] ");
    private final LineBuffer second = stream("[1] ");

    private LineBuffer stream(String prefix) {
        return new LineBuffer(prefix, terminal, bytes -> screen.append(new String(bytes, UTF_8)), timers::add);
    }

    private static void write(LineBuffer stream, String text) throws InterruptedException {
        stream.append(text.getBytes(UTF_8), text.length());
    }

    @Test
    void aProgressBarIsRedrawnAndGivesWayToLines() throws InterruptedException {
        write(first, "\r1/3");
        timers.remove().run();
        write(first, "\r2/3");
        assertThat(screen).hasToString("[0] \r[0] 1/3\r[0] 2/3");
        screen.setLength(0);
        write(second, "news\n");
        write(first, " done\n");
        assertThat(screen).hasToString("\n[1] news\n[0] 2/3 done\n");
    }

    @Test
    void aLineThatHasJustBeenShownIsFinishedBeforeAnother() throws Exception {
        write(first, "slow");
        timers.remove().run();
        write(second, "also slow");
        timers.remove().run();
        var other = new FutureTask<>(() -> {
            write(second, "\n");
            return null;
        });
        Thread thread = Thread.ofPlatform().start(other);
        while (thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING) {
            Thread.yield();
        }
        write(first, " line\n");
        other.get();
        assertThat(screen).hasToString("[0] slow line\n[1] also slow\n");
    }

    @Test
    void aPromptHoldsOthersUpOnlyForAWhileAndIsNotRepeatedForNothing() throws InterruptedException {
        write(first, "Continue? ");
        timers.remove().run();
        write(second, "news\n");
        write(first, "\n");
        assertThat(screen).hasToString("[0] Continue? \n[1] news\n");
    }

    private static byte[] pass(byte[] input, int chunkBytes) throws InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        LineBuffer buffer = new LineBuffer(
                "> ",
                new Destination(),
                lines -> {
                    assertThat(lines).startsWith('>', ' ').endsWith('\n');
                    output.writeBytes(lines);
                },
                _ -> {});
        for (int from = 0; from < input.length; from += chunkBytes) {
            byte[] chunk = Arrays.copyOfRange(input, from, Math.min(input.length, from + chunkBytes));
            buffer.append(chunk, chunk.length);
        }
        buffer.finish();
        return output.toByteArray();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 100})
    void keepsEveryByteAndTheLastLine(int chunkBytes) throws InterruptedException {
        assertThat(pass("a\r\n\nÿ\0\rb\nlast".getBytes(ISO_8859_1), chunkBytes))
                .isEqualTo("> a\r\n> \n> ÿ\0\r> b\n> last\n".getBytes(ISO_8859_1));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4097, 8 << 20})
    void cutsOnlyLinesOverTheLimit(int chunkBytes) throws InterruptedException {
        String full = "x".repeat(MAX_LINE_BYTES);
        String output =
                new String(pass(("a\n" + full + "\n" + full + full + "y\n").getBytes(UTF_8), chunkBytes), UTF_8);
        assertThat(output.lines().map(line -> line.length() - 2))
                .containsExactly(1, MAX_LINE_BYTES, MAX_LINE_BYTES, MAX_LINE_BYTES, 1);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4097})
    void neverCutsACharacter(int chunkBytes) throws InterruptedException {
        String line = "x".repeat(MAX_LINE_BYTES - 1) + "€€";
        assertThat(new String(pass(line.getBytes(UTF_8), chunkBytes), UTF_8)).endsWith("x€\n> €\n");
    }
}
