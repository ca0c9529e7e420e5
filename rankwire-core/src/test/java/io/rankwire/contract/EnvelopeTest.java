package io.rankwire.contract;

import static io.rankwire.DType.BFLOAT16;
import static io.rankwire.DType.FLOAT16;
import static io.rankwire.DType.FLOAT32;
import static io.rankwire.DType.INT32;
import static io.rankwire.DType.INT8;
import static io.rankwire.contract.Steps.awaitNudge;
import static io.rankwire.contract.Steps.nudge;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.DType;
import io.rankwire.Message;
import io.rankwire.MismatchException;
import io.rankwire.ProcessGroup;
import io.rankwire.Request;
import io.rankwire.Status;
import io.rankwire.Tensor;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import io.rankwire.testing.Tuning;
import java.util.Arrays;

/** Clause 3: a message carries its dtype and shape. */
class EnvelopeTest {
    @OnEveryTransport
    void everyDtypeAndShapeArrivesAsSent(Transport transport) {
        long[] deep = new long[64];
        Arrays.fill(deep, 1);
        deep[63] = 3;
        long[][] shapes = {{}, {0}, {1}, {7}, {2, 3}, {3, 0, 1L << 40}, {2, 1, 3, 1, 2}, {300, 301}, deep};
        transport.run(2, world -> {
            for (DType dtype : DType.values()) {
                for (long[] shape : shapes) {
                    Tensor sent = Tensor.full(dtype, 1, shape);
                    if (world.rank() == 0) {
                        world.send(sent, 1, 2);
                        continue;
                    }
                    Message message = shape.length % 2 == 0
                            ? world.recvNew(0, 2)
                            : world.irecvNew(0, 2).await();
                    assertThat(message.dtype()).isEqualTo(dtype);
                    assertThat(message.shape()).isEqualTo(shape);
                    assertThat(message.tensor().dtype()).isEqualTo(dtype);
                    assertThat(message.tensor().shape()).isEqualTo(shape);
                    assertThat(message.tensor().readOnlySegment().mismatch(sent.readOnlySegment()))
                            .isEqualTo(-1);
                }
            }
        });
    }

    @OnEveryTransport
    void aOneDimensionalSideFitsAnyShapeOfTheSameCount(Transport transport) {
        long[][][] pairs = {{{6}, {2, 3}}, {{3, 2}, {6}}, {{}, {1}}, {{1}, {}}, {{0}, {4, 0}}};
        transport.run(2, world -> {
            for (long[][] pair : pairs) {
                if (world.rank() == 0) {
                    world.send(Tensor.full(INT32, 5, pair[0]), 1);
                    continue;
                }
                Tensor tensor = Tensor.zeros(INT32, pair[1]);
                assertThat(world.recv(tensor, 0).shape()).isEqualTo(pair[0]);
                assertThat(tensor.shape()).isEqualTo(pair[1]);
                assertThat(Arrays.stream(tensor.toIntArray()).sum()).isEqualTo(5 * tensor.count());
            }
        });
    }

    @OnEveryTransport
    void aMismatchFailsThatReceiveAlone(Transport transport) {
        transport.run(2, EnvelopeTest::mismatches);
    }

    @OnEveryTransport
    void aMismatchReleasesASenderThatWaitsForItsReceive(Transport transport) {
        transport.run(2, Tuning.NO_BUDGET, EnvelopeTest::mismatches);
    }

    private static void mismatches(ProcessGroup world) {
        for (boolean receiveFirst : new boolean[] {true, false}) {
            for (long n : new long[] {3, 5_000, 500_000}) {
                mismatch(world, receiveFirst, Tensor.full(FLOAT32, 1, n), Tensor.full(INT32, 7, n));
                mismatch(world, receiveFirst, Tensor.full(FLOAT32, 1, n), Tensor.full(FLOAT32, 7, n + 1));
                mismatch(world, receiveFirst, Tensor.full(FLOAT32, 1, n), Tensor.full(FLOAT32, 7, n - 1));
                mismatch(world, receiveFirst, Tensor.full(FLOAT32, 1, 2, n), Tensor.full(FLOAT32, 7, n, 2));
                mismatch(world, receiveFirst, Tensor.full(FLOAT16, 1, n), Tensor.full(BFLOAT16, 7, n));
            }
            mismatch(world, receiveFirst, Tensor.zeros(INT8, 0), Tensor.full(INT8, 7, 1));
            mismatch(world, receiveFirst, Tensor.zeros(INT8), Tensor.full(INT8, 7, 1, 1));
        }
    }

    private static void mismatch(ProcessGroup world, boolean receiveFirst, Tensor sent, Tensor target) {
        if (world.rank() == 0) {
            if (receiveFirst) {
                awaitNudge(world, 1);
            }
            world.send(sent, 1, 3);
            world.send(number(42), 1, 3);
            return;
        }
        if (!receiveFirst) {
            world.probe(0, 3);
        }
        Request request = world.irecv(target, 0, 3);
        if (receiveFirst) {
            nudge(world, 0);
        }
        assertThatThrownBy(request::await)
                .isInstanceOf(MismatchException.class)
                .hasMessageContainingAll(describe(sent), describe(target));
        assertThat(Arrays.stream(target.toIntArray()).allMatch(value -> value == 7))
                .isTrue();
        assertThat(recvNumber(world, 0, 3)).isEqualTo(42);
    }

    private static String describe(Tensor tensor) {
        return tensor.dtype() + Arrays.toString(tensor.shape()).replace(" ", "");
    }

    @OnEveryTransport
    void aStatusKeepsItsShapeWhateverHappensLater(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                Status status = world.isend(Tensor.zeros(INT8, 2, 3), 1, 8).await();
                assertThat(status.source()).isZero();
                assertThat(status.tag()).isEqualTo(8);
                assertThat(status.shape()).containsExactly(2, 3);
                world.send(Tensor.zeros(INT8, 3, 2), 1, 9);
                return;
            }
            Status first = world.recv(Tensor.zeros(INT8, 6), 0, 8);
            first.shape()[0] = 99;
            assertThat(world.recv(Tensor.zeros(INT8, 6), 0, 9).shape()).containsExactly(3, 2);
            assertThat(first.shape()).containsExactly(2, 3);
            assertThat(first.tag()).isEqualTo(8);
        });
    }
}
