package io.rankwire.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.MismatchException;
import io.rankwire.testing.Transport;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A string arrives as the same text, or not at all. */
class StringTest {
    @Test
    void halfASurrogatePairIsRefusedBeforeAnythingIsSent() {
        Transport.LOCAL.run(1, world -> {
            for (String text : List.of("a\uD83D", "a\uDE00\uD83D", "a\uD83Db")) {
                for (Runnable call : List.<Runnable>of(
                        () -> world.sendString(text, 0, 0),
                        () -> world.broadcastString(text, 0),
                        () -> world.allGatherStrings(text))) {
                    assertThatThrownBy(call::run)
                            .isInstanceOf(IllegalArgumentException.class)
                            .hasMessageContainingAll("rank 0", "surrogate", "index 1");
                }
            }
            world.sendString("\uD83D\uDE00\uFFFD", 0, 0);
            assertThat(world.recvString(0, 0)).isEqualTo("\uD83D\uDE00\uFFFD");
        });
    }

    @Test
    void bytesThatAreNotUtf8AreNoString() {
        Transport.LOCAL.run(2, world -> {
            byte[] latin1 = {'c', 'a', 'f', (byte) 0xE9};
            if (world.rank() == 0) {
                world.sendBytes(latin1, 1, 0);
                world.broadcastBytes(latin1, 0);
                world.allGatherBytes(latin1);
            } else {
                for (Runnable call : List.<Runnable>of(
                        () -> world.recvString(0, 0),
                        () -> world.broadcastString(null, 0),
                        () -> world.allGatherStrings(""))) {
                    assertThatThrownBy(call::run)
                            .isInstanceOf(MismatchException.class)
                            .hasMessageContainingAll("what rank 0 sent is not UTF-8", "byte 3 is 0xE9", "Bytes");
                }
            }
            assertThat(world.allGatherStrings("on")).containsExactly("on", "on");
        });
    }
}
