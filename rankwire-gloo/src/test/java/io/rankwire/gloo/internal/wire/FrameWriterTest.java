package io.rankwire.gloo.internal.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("unit")
class FrameWriterTest {
    private static final int BYTES = 1 << 20;

    /** The engine goes on from a copy only if bytes were taken. */
    @Test
    void aMessageThatBeginsOnAFullSocketHasBytesTaken() throws IOException {
        Pipe pipe = Pipe.open();
        try (var _ = pipe.source();
                Pipe.SinkChannel sink = pipe.sink();
                Arena arena = Arena.ofConfined()) {
            sink.configureBlocking(false);
            assertThat(sink.write(ByteBuffer.allocate(4 * BYTES))).isLessThan(4 * BYTES);
            FrameWriter out = new FrameWriter(sink, 64 << 10);
            long taken = out.writeData(new Header(Header.DATA, 0, BYTES), arena.allocate(BYTES), 0, BYTES);
            assertThat(out.isMidData()).isTrue();
            assertThat(taken).isPositive();
            out.close();
        }
    }

    @Test
    void aMessageOnABrokenSocketIsNotTakenWhole() throws IOException {
        Pipe pipe = Pipe.open();
        pipe.source().close();
        try (Pipe.SinkChannel sink = pipe.sink();
                Arena arena = Arena.ofConfined()) {
            int bytes = 16 << 10;
            FrameWriter out = new FrameWriter(sink, 4 * bytes);
            long taken = out.writeData(new Header(Header.DATA, 0, bytes), arena.allocate(bytes), 0, bytes);
            assertThat(taken).isLessThan(bytes);
            out.close();
        }
    }
}
