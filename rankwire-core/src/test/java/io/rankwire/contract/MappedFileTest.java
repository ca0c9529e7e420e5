package io.rankwire.contract;

import static io.rankwire.DType.INT8;
import static io.rankwire.ReduceOp.SUM;
import static io.rankwire.contract.Steps.LARGE;
import static io.rankwire.contract.Steps.SIZES;
import static io.rankwire.contract.Steps.number;
import static io.rankwire.contract.Steps.recvNumber;
import static java.nio.channels.FileChannel.MapMode.READ_WRITE;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.ProcessGroup;
import io.rankwire.RankwireException;
import io.rankwire.Request;
import io.rankwire.Tensor;
import io.rankwire.testing.Noise;
import io.rankwire.testing.OnEveryTransport;
import io.rankwire.testing.Transport;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** Clause 11: a tensor over a mapped file that has been cut short. */
class MappedFileTest {
    private static final int SMALL = 2000;
    private static final List<Integer> ROOT_SIZES = List.of(SMALL, 300_000, LARGE + 1);

    /** The root's input goes to nobody, so the other rank may finish the {@code reduce} and hear of it only afterwards. */
    @OnEveryTransport
    void aReduceIntoItIsGivenUpOnBothRanks(Transport transport) {
        for (int size : ROOT_SIZES) {
            transport.run(
                    2,
                    world -> withRootCut(world, size, tensor -> {
                        world.reduce(tensor, SUM, 0);
                        world.barrier();
                    }));
        }
    }

    @OnEveryTransport
    void anAllReduceOfItIsGivenUpOnBothRanks(Transport transport) {
        transport.run(2, world -> withRootCut(world, SMALL, tensor -> world.allReduce(tensor, SUM)));
    }

    @OnEveryTransport
    void aScatterFromItIsGivenUpOnBothRanks(Transport transport) {
        for (int size : ROOT_SIZES) {
            transport.run(2, world -> withRootCut(world, size, all -> world.scatter(Noise.blank(size / 2), all, 0)));
        }
    }

    @OnEveryTransport
    void aSmallSendFromItFailsAndNothingElse(Transport transport) {
        transport.run(2, world -> {
            if (world.rank() == 0) {
                assertFails(SMALL, 0, tensor -> world.send(tensor, 1));
                world.send(number(7), 1);
            } else {
                assertThat(recvNumber(world, 0, 0)).isEqualTo(7);
            }
        });
    }

    @OnEveryTransport
    void aLargeSendFromItFailsBothEndsAndNothingElse(Transport transport) {
        transport.run(2, world -> {
            for (int left : List.of(0, 70_000, LARGE / 2, LARGE - 10_000)) {
                if (world.rank() == 0) {
                    world.barrier();
                    assertFails(LARGE, left, tensor -> world.send(tensor, 1));
                    world.send(number(left), 1);
                } else {
                    Request receive = world.irecv(Noise.blank(LARGE), 0);
                    world.barrier();
                    assertThatThrownBy(receive::await).isInstanceOf(RankwireException.class);
                    assertThat(recvNumber(world, 0, 0)).isEqualTo(left);
                }
            }
        });
    }

    @OnEveryTransport
    void aReceiveIntoItFailsAndNothingElse(Transport transport) {
        transport.run(2, world -> {
            for (int size : SIZES) {
                for (int left : size < LARGE ? List.of(0) : List.of(0, size / 2, size - 10_000)) {
                    if (world.rank() == 0) {
                        world.send(Noise.of(size, 1), 1);
                        world.send(number(size), 1);
                    } else {
                        assertFails(size, left, tensor -> world.recv(tensor, 0));
                        assertThat(recvNumber(world, 0, 0)).isEqualTo(size);
                    }
                }
            }
        });
    }

    @OnEveryTransport
    void aSmallViewOfItFailsAndNothingElse(Transport transport) {
        transport.run(2, world -> {
            for (int width : List.of(1, 20)) {
                UnaryOperator<Tensor> view = all -> all.reshape(-1, 40).narrow(1, 0, width);
                if (world.rank() == 0) {
                    assertFails(SMALL, 0, tensor -> world.send(view.apply(tensor), 1));
                    world.send(view.apply(Noise.of(SMALL, 1)), 1);
                    world.send(number(width), 1);
                } else {
                    assertFails(SMALL, 0, tensor -> world.recv(view.apply(tensor), 0));
                    assertThat(recvNumber(world, 0, 0)).isEqualTo(width);
                }
            }
        });
    }

    private static void withRootCut(ProcessGroup world, int size, Consumer<Tensor> call) throws IOException {
        if (world.rank() == 0) {
            assertFails(size, 0, call);
        } else {
            String givenUp = "given up by rank 0.*closed or unmapped";
            // A large message has been announced, and its withdrawal may be heard of first.
            String withdrawn = "rank 0 took the message back.*lost its memory";
            assertThatThrownBy(() -> call.accept(Noise.blank(size)))
                    .hasMessageFindingMatch(size == SMALL ? givenUp : givenUp + "|" + withdrawn);
        }
    }

    private static void assertFails(int size, int left, Consumer<Tensor> call) throws IOException {
        try (Arena arena = Arena.ofShared();
                FileChannel file =
                        FileChannel.open(Files.createTempFile("mapped", null), READ, WRITE, DELETE_ON_CLOSE)) {
            Tensor cut = Tensor.wrap(file.map(READ_WRITE, 0, size, arena), INT8, size);
            file.truncate(left);
            assertThatThrownBy(() -> call.accept(cut)).hasMessageContaining("closed or unmapped");
        }
    }
}
