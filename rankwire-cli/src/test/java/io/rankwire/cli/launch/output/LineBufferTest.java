package io.rankwire.cli.launch.output;

import static io.rankwire.cli.launch.output.LineBuffer.MAX_LINE_BYTES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("unit")
class LineBufferTest {
    private static byte[] pass(byte[] input, int chunkBytes) {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        LineBuffer buffer = new LineBuffer("> ", lines -> {
            assertThat(lines).startsWith('>', ' ').endsWith('\n');
            output.writeBytes(lines);
        });
        for (int from = 0; from < input.length; from += chunkBytes) {
            byte[] chunk = Arrays.copyOfRange(input, from, Math.min(input.length, from + chunkBytes));
            buffer.append(chunk, chunk.length);
        }
        buffer.finish();
        return output.toByteArray();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 100})
    void keepsEveryByteAndTheLastLine(int chunkBytes) {
        assertThat(pass("a\r\n\nÿ\0\rb\nlast".getBytes(ISO_8859_1), chunkBytes))
                .isEqualTo("> a\r\n> \n> ÿ\0\rb\n> last\n".getBytes(ISO_8859_1));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4097, 8 << 20})
    void cutsOnlyLinesOverTheLimit(int chunkBytes) {
        String full = "x".repeat(MAX_LINE_BYTES);
        String output =
                new String(pass(("a\n" + full + "\n" + full + full + "y\n").getBytes(UTF_8), chunkBytes), UTF_8);
        assertThat(output.lines().map(line -> line.length() - 2))
                .containsExactly(1, MAX_LINE_BYTES, MAX_LINE_BYTES, MAX_LINE_BYTES, 1);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4097})
    void neverCutsACharacter(int chunkBytes) {
        String line = "x".repeat(MAX_LINE_BYTES - 1) + "€€";
        assertThat(new String(pass(line.getBytes(UTF_8), chunkBytes), UTF_8)).endsWith("x€\n> €\n");
    }
}
