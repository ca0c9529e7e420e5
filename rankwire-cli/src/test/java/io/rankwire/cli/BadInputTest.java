package io.rankwire.cli;

import static io.rankwire.cli.testing.Command.rankwire;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.cli.testing.Result;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BadInputTest {
    @TempDir
    Path folder;

    @BeforeEach
    void writePrograms() throws IOException {
        Sources.file(folder, "Ok.java", "void main() { IO.println(\"started\"); }");
        Sources.file(folder, "Broken.java", "void main() {\n  int x = \"text\";\n}");
        Sources.file(folder, "NoMain.java", "class NoMain { private static void main() {} }");
        Sources.file(folder, "Empty.java", "");
        Sources.file(folder, "text.jar", "not a zip file");
        new JarOutputStream(Files.newOutputStream(folder.resolve("plain.jar"))).close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -n 2                                       | no program to run
            Missing.java                               | program Missing.java not found
            Broken.java                                | Broken.java:2: error: incompatible types
            NoMain.java                                | class NoMain has no main method
            Empty.java                                 | Empty.java has no class and no main method
            plain.jar                                  | plain.jar has no Main-Class
            text.jar                                   | cannot read text.jar as a jar
            Ok                                         | use -cp PATH Ok
            -cp . demo.Absent                          | class demo.Absent not found
            -n 0 Ok.java                               | -n 0 is too few
            -n two Ok.java                             | option '-n': 'two' is not an int
            --transprot tcp Ok.java                    | --transport
            --transport udp Ok.java                    | unknown transport 'udp'; use one of auto, shm, tcp
            --backend mpi Ok.java                      | unknown backend 'mpi'
            --backend gloo --transport shm Ok.java     | leave out --transport shm
            -JXmx1g Ok.java                            | -JXmx1g is not a JVM option
            --nnodes 2 --node-rank 2 Ok.java           | --node-rank 2 is out of range for --nnodes 2
            --nnodes 2 --nproc-per-node 1 Ok.java      | --master-addr is missing
            --nnodes 2 -n 2 Ok.java                    | -n 2 is ambiguous
            --nnodes 2 --standalone Ok.java            | --standalone means one node
            --nnodes 1:4 Ok.java                       | start the ranks with torchrun --no-python
            -m package.train                           | as in: python -m MODULE
            --signals-to-handle SIGUSR3 Ok.java        | cannot handle SIGUSR3
            -n 4 --nproc-per-node 2 Ok.java            | contradicts -n 4
            --master-port 70000 Ok.java                | --master-port 70000 is out of range
            Ok.java :                                  | needs a program on each side
            Ok.java : -n 0 true                        | -n 0 is too few
            Ok.java : --backend=gloo true              | --backend applies to the whole job
            Ok.java : --nope true                      | Unknown option: '--nope'
            true : train.py                            | as in: python train.py
            -J-ea true : Ok.java                       | -J-ea stands before the command true
            --nproc-per-node 2 true : -n 2 true        | contradicts -n 1 plus -n 2
            --log-dir Ok.java Ok.java                  | give --log-dir a writable folder
            """)
    void isRefusedBeforeAnyRankStarts(String flags, String complaint) {
        assertRefused(flags, complaint);
    }

    @Test
    void aPortInUseIsNamed() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            String port = String.valueOf(taken.getLocalPort());
            assertRefused("--master-port " + port + " Ok.java", port, "in use", "--master-port");
        }
    }

    private void assertRefused(String flags, String... complaints) {
        Result result = rankwire((Object[]) ("run " + flags).split(" "))
                .in(folder)
                .run()
                .assertExitCode(2);
        assertThat(result.err()).startsWith("rankwire: ").contains(complaints).doesNotContain("\tat ");
        assertThat(result.out()).isEmpty();
    }
}
