package io.rankwire.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.Device;
import io.rankwire.PeerLostException;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.WaitInterruptedException;
import io.rankwire.internal.device.Chunk;
import io.rankwire.testing.Cue;
import io.rankwire.testing.Job;
import io.rankwire.testing.Noise;
import io.rankwire.testing.Poll;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Gloo's frames cannot take back a message that has begun. The receiver is frozen, so a send stops midway. */
class HalfSentTest {
    private static final int BYTES = 48 * Tensors.MIB;

    private static final Tuning AS_PYTORCH = options -> {
        PosingBackend.enable();
        return options.backend("gloo");
    };

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInterruptedSendGoesOnFromTheHostOrLosesOnlyItsPeer(boolean gpuFails) {
        Doubles.require();
        Cue posted = new Cue();
        Cue frozen = new Cue();
        Cue returned = new Cue();
        try (Job job = Job.start(Transport.TCP, 2, AS_PYTORCH, world -> {
            if (world.rank() == 1) {
                receive(world, gpuFails);
                return;
            }
            Tensor tensor = Tensors.noise(Device.cuda(world), BYTES, 1);
            world.barrier();
            posted.give();
            frozen.await();
            try {
                send(world, tensor, gpuFails);
            } finally {
                returned.give();
            }
        })) {
            posted.await();
            job.freeze(1);
            frozen.give();
            returned.await();
            job.thaw(1);
            job.awaitSuccess();
        }
    }

    private static void receive(ProcessGroup world, boolean gpuFails) {
        Tensor tensor = Noise.blank(BYTES);
        Request request = world.irecv(tensor, 0);
        world.barrier();
        if (gpuFails) {
            assertThatThrownBy(request::await).isInstanceOf(PeerLostException.class);
        } else {
            request.await();
            Noise.check(tensor, 1);
        }
    }

    private static void send(ProcessGroup world, Tensor tensor, boolean gpuFails) {
        Thread sender = Thread.currentThread();
        long prefetched = Knob.PINNED_BYTES.get() + (long) Chunk.PER_STREAM * Chunk.BYTES;
        Thread.ofVirtual().start(() -> {
            Poll.until("the socket has taken a chunk", () -> Knob.PINNED_BYTES.get() > prefetched);
            Knob.STICKY_ERROR.set(gpuFails ? 1 : 0);
            sender.interrupt();
        });
        if (gpuFails) {
            // The stream may meet the fault before the interrupt comes.
            assertThatThrownBy(() -> world.send(tensor, 1))
                    .satisfiesAnyOf(
                            e -> assertThat(e).isInstanceOf(WaitInterruptedException.class),
                            e -> assertThat(e).hasMessageContaining("CUDA_ERROR_ILLEGAL_ADDRESS"));
        } else {
            world.send(tensor, 1);
        }
        while (!Thread.interrupted()) {
            Thread.onSpinWait();
        }
        Knob.STICKY_ERROR.set(0);
        if (!gpuFails) {
            tensor.fill(0);
        }
        world.sendString("alive", 0, 0);
        assertThat(world.recvString(0, 0)).isEqualTo("alive");
    }
}
