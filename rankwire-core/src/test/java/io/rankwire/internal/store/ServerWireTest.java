package io.rankwire.internal.store;

import static io.rankwire.internal.store.Bytes.wire;
import static io.rankwire.internal.store.RawSocket.VALIDATE;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.store.TcpStore;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The server against clients that are written out byte by byte: PyTorch's, and broken ones. */
class ServerWireTest {
    /** Every op, each with its reply. */
    private static final String[][] DIALOGUE = {
        {VALIDATE + " 0d 78563412", "78563412"},
        {"01 #2 '/a #2 'hi  03 #2 '/a", "#2 'hi"},
        {"03 #2 '/z", "#0"},
        {"02 #2 '/a #2 'hi #2 'ho", "#2 'ho"},
        {"04 #2 '/n #-3", "fdffffffffffffff"},
        {"05 #2 #2 '/a #2 '/n  05 #2 #2 '/a #2 '/z", "00 01"},
        {"06 #1 #2 '/a  0c", "00 01"},
        {"06 #1 #2 '/z  0c", "01"},
        {"07", "#4"},
        {"09 #2 '/a #1 'p  0b #2 #2 '/b #1 'x #2 '/z #0  0a #3 #2 '/a #2 '/z #2 '/b", "#3 'hop #0 #1 'x"},
        {"08 #2 '/a  08 #2 '/a  08 #2 '/b  08 #2 '/n  08 #2 '/z", "#1 #0 #1 #1 #1"},
        {"0e #2 '/q #1 '1  0e #2 '/q #1 '2  10 #2 '/q  06 #1 #2 '/q", "#2 00"},
        {"08 #18 'rankwire/instance/  11", "#1  #1 #5 'init/"},
        {"0f #2 '/q  0f #2 '/q  0f #2 '/q", "#2 #1 '1  #1 #1 '2  #0"},
        {"12 #2 '/r #2  0c  12 #2 '/r #2", "01 00"},
    };

    private final TcpStore host = TcpStore.builder("127.0.0.1", 0).host();

    @AfterEach
    void close() {
        host.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7, 1000})
    void answersEveryOpHoweverItIsCut(int pieceBytes) throws IOException {
        try (RawSocket client = RawSocket.connect(host.port())) {
            for (String[] exchange : DIALOGUE) {
                byte[] request = wire(exchange[0]);
                for (int from = 0; from < request.length; from += pieceBytes) {
                    client.send(Arrays.copyOfRange(request, from, Math.min(from + pieceBytes, request.length)));
                }
                client.expect(exchange[1]);
            }
            client.socket().shutdownOutput();
            client.expectEnd();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'GET 20 '/ 20 'HTTP/1.1 0d0a0d0a",
                "00 00000000",
                "07",
                VALIDATE + " 63",
                VALIDATE + " 03 #8193",
                VALIDATE + " 03 #-1",
                VALIDATE + " 01 #1 'k #8388609",
                VALIDATE + " 06 #131073",
                VALIDATE + " 0b #-9223372036854775808",
                VALIDATE + " 01 #1 'k #1 'x  04 #1 'k #1",
                VALIDATE + " 06 #1 #1 'x  06 #1 #1 'y",
            })
    void hangsUpOnABadRequestAndServesOthers(String request) throws IOException {
        try (RawSocket client = RawSocket.connect(host.port())) {
            client.send(request).expectEnd();
            assertThat(host.add("n", 1)).isEqualTo(1);
        }
    }

    @Test
    void straysHoldNobodyUp() throws IOException {
        host.set("big", new byte[1 << 20]);
        try (RawSocket silent = RawSocket.connect(host.port());
                RawSocket halfway = RawSocket.connect(host.port());
                RawSocket deaf = RawSocket.connect(host.port())) {
            halfway.send(VALIDATE + " 01 #2 '/k #8388608 'start");
            deaf.send(VALIDATE + " 03 #4 '/big".repeat(100) + " 04 #2 '/n #10").expect("#1048576");
            assertThat(host.add("n", 1))
                    .as("the add behind the unread replies has not run")
                    .isEqualTo(1);
            deaf.socket().getInputStream().skipNBytes(100L * (8 + (1 << 20)) - 8);
            deaf.expect("#11");
            silent.send(VALIDATE + " 0c").expect("01");
        }
    }

    @Test
    void closingDeliversQueuedReplies() throws Exception {
        host.set("big", new byte[8 << 20]);
        try (RawSocket client = RawSocket.connect(host.port())) {
            client.send(VALIDATE + " 0a #2 #4 '/big #4 '/big").expect("#8388608");
            try (var reader = Background.start(false, () -> client.read(32 << 20).length)) {
                host.close();
                assertThat(reader.result()).isEqualTo((16 << 20) + 8);
            }
        }
    }

    @Test
    void closingGivesUpOnAClientThatDoesNotRead() throws IOException {
        host.set("big", new byte[8 << 20]);
        try (RawSocket client = RawSocket.connect(host.port())) {
            client.send(VALIDATE + " 0a #8" + " #4 '/big".repeat(8)).expect("#8388608");
            host.close();
            assertThat(client.read(64 << 20).length).isLessThan(63 << 20);
        }
    }

    @Test
    void closingStaysForTheGetThatFollowsAWait() throws Exception {
        try (RawSocket client = RawSocket.connect(host.port())) {
            client.send(VALIDATE + " 06 #1 #2 '/k  0d 01000000").expect("01000000");
            try (var closer = Background.start(() -> {
                host.set("k", "last");
                host.close();
                return true;
            })) {
                client.expect("00");
                Thread.sleep(20);
                client.send("03 #2 '/k").expect("#4 'last").expectEnd();
                assertThat(closer.result()).isTrue();
            }
        }
    }

    @Test
    void survivesMutatedDialogues() throws IOException {
        byte[] valid = wire(String.join(
                " ", Arrays.stream(DIALOGUE).map(exchange -> exchange[0]).toList()));
        for (int seed = 0; seed < 500; seed++) {
            try (RawSocket client = RawSocket.connect(host.port())) {
                client.send(Bytes.mutate(valid, new Random(seed))).socket().shutdownOutput();
                client.socket().getInputStream().transferTo(OutputStream.nullOutputStream());
                assertThat(host.add("survived", 1)).isEqualTo(seed + 1);
            } catch (IOException | RuntimeException e) {
                throw new AssertionError("seed " + seed, e);
            }
        }
    }

    @Test
    void closingStaysForEachStepOfAGet() throws Exception {
        String check = "05 #1 #2 '/k";
        try (RawSocket client = RawSocket.connect(host.port())) {
            client.send(RawSocket.VALIDATE).send("06 #1 #2 '/k  0d 01000000").expect("01000000");
            host.set("k", "");
            try (var closing = Background.start(Executors.callable(host::close))) {
                client.expect("00");
                for (String[] step : new String[][] {{check, "00"}, {"03 #2 '/k", "#0"}, {check, "00"}}) {
                    Thread.sleep(15);
                    client.send(step[0]).expect(step[1]);
                }
                closing.result();
            }
        }
    }
}
