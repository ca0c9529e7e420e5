package io.rankwire.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.testing.Poll;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TcpOutputTest {
    private static final int BYTES = 4096;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aStreamThatIsCutShortKeepsNoHoldOnItsSource(boolean withdrawn) {
        TcpOutput output = new TcpOutput(new Pipe(100, new SplittableRandom(1), () -> {}), true, BYTES);
        WeakReference<MemorySegment> source = sendInPart(output);
        if (withdrawn) {
            output.abandonBulk();
        } else {
            output.close();
        }
        Poll.until("the source to be collected", () -> {
            System.gc();
            return source.refersTo(null);
        });
        assertThat(output.hasBacklog())
                .as("the rest of the piece is still owed")
                .isTrue();
    }

    private static WeakReference<MemorySegment> sendInPart(TcpOutput output) {
        MemorySegment source = Arena.ofAuto().allocate(BYTES);
        assertThat(output.sendBulk(1, source, 0, BYTES)).isLessThan(BYTES);
        return new WeakReference<>(source);
    }
}
