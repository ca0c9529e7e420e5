package io.rankwire.internal.transport.ring;

import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.internal.transport.Cable;
import io.rankwire.internal.transport.Endpoint;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class RingTest implements Endpoint.Receiver {
    private final ArrayDeque<byte[]> unread = new ArrayDeque<>();

    @Test
    void anIdleWritersPrefetchEndsAndSpoilsNoUnreadFrame() {
        SplittableRandom random = new SplittableRandom(1);
        try (Cable cable = Cable.rings(32 << 10, null)) {
            Endpoint writer = cable.near();
            int refused = 0;
            for (int frame = 0; frame < 5000; frame++) {
                byte[] payload = new byte[random.nextInt(1 + writer.payloadLimit())];
                random.nextBytes(payload);
                if (writer.send(0, 0, 0, MemorySegment.ofArray(payload), 0, payload.length)) {
                    unread.add(payload);
                } else {
                    refused++;
                    cable.far().poll(this);
                }
                for (int polls = 0; !writer.isQuiet(); polls++) {
                    assertThat(writer.poll(this)).isZero();
                    assertThat(polls).isLessThan(10);
                }
            }
            cable.far().poll(this);
            assertThat(unread).isEmpty();
            assertThat(refused).as("times that the ring was full").isGreaterThan(100);
        }
    }

    @Override
    public void onFrame(long head, long context, long value, MemorySegment buffer, long offset, int length) {
        assertThat(buffer.asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE))
                .isEqualTo(unread.remove());
    }

    @Override
    public void onBulk(long transfer, MemorySegment buffer, long offset, int length) {
        throw new AssertionError("no bulk bytes were sent");
    }

    @Override
    public ByteBuffer bulkTarget(long transfer, int length) {
        return null;
    }

    @Override
    public void onBulkPlaced(long transfer, int length) {}
}
