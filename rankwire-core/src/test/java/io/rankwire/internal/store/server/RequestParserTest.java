package io.rankwire.internal.store.server;

import static io.rankwire.internal.store.Bytes.wire;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.store.wire.Op;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

/** What a request may cost the server. */
class RequestParserTest {
    @Test
    void aClaimedLengthTakesNoMemory() throws IOException {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        var claim = ByteBuffer.wrap(wire("#131072 #1 'k #8388608 'start"));
        var parser = new RequestParser(Op.MULTI_SET);
        long before = threads.getCurrentThreadAllocatedBytes();
        boolean whole = parser.feed(claim);
        assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(256 << 10);
        assertThat(whole).isFalse();
    }

    @Test
    void aRequestHasATotalLimit() throws IOException {
        var parser = new RequestParser(Op.MULTI_SET);
        var value = ByteBuffer.allocate(8 << 20);
        parser.feed(ByteBuffer.wrap(wire("#9")));
        for (int i = 0; i < 7; i++) {
            parser.feed(ByteBuffer.wrap(wire("#1 'k #8388608")));
            parser.feed(value.clear());
        }
        assertThatThrownBy(() -> parser.feed(ByteBuffer.wrap(wire("#1 'k #8388608"))))
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining("67108864");
    }
}
