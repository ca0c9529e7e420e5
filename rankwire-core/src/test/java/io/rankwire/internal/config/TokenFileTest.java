package io.rankwire.internal.config;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a rank gets its token. Nothing here opens a socket. */
class TokenFileTest {
    @TempDir
    Path home;

    private String token(String... assignments) {
        Map<String, String> environment = new HashMap<>(Map.of(
                "HOME", home.toString(), "RANK", "1", "WORLD_SIZE", "2", "RANKWIRE_INIT_METHOD", "tcp://head:9"));
        for (int at = 0; at < assignments.length; at += 2) {
            environment.put(assignments[at], assignments[at + 1]);
        }
        return new Launch(new Settings(Map.of(), environment)).token().secret();
    }

    private Path file() {
        return home.resolve(".rankwire/token");
    }

    private void save(byte[] content, String permissions) throws IOException {
        Files.createDirectories(file().getParent());
        Files.setPosixFilePermissions(Files.write(file(), content), PosixFilePermissions.fromString(permissions));
    }

    private void assertRefused(String... parts) {
        assertThatThrownBy(this::token)
                .isInstanceOf(Failure.class)
                .hasMessageContainingAll("rank 1", file().toString())
                .hasMessageContainingAll(parts);
    }

    @Test
    void ranksThatRaceAgreeOnOneTokenThatOnlyItsOwnerCanRead() throws Exception {
        int ranks = 16;
        CyclicBarrier start = new CyclicBarrier(ranks);
        Callable<String> rank = () -> {
            start.await();
            return token();
        };
        Set<String> tokens = new HashSet<>();
        try (ExecutorService threads = Executors.newFixedThreadPool(ranks)) {
            for (Future<String> result : threads.invokeAll(Collections.nCopies(ranks, rank))) {
                tokens.add(result.get());
            }
        }
        assertThat(tokens).singleElement().asString().matches("[0-9a-f]{64}");
        assertThat(file().getParent().toFile().list()).containsExactly("token");
        assertThat(Files.getPosixFilePermissions(file())).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        Files.delete(file());
        assertThat(token()).isNotIn(tokens);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"open sesame", "open sesame\n", "open sesame\r\n\r\n", "\uFEFFopen sesame", " open sesame\t"})
    void whatEditorsAddIsNoPartOfTheToken(String text) throws IOException {
        assertThat(token("RANKWIRE_TOKEN", text)).isEqualTo("open sesame");
        assertThat(home).isEmptyDirectory();
        save(text.getBytes(UTF_8), "r--------");
        assertThat(token()).isEqualTo("open sesame");
    }

    @ParameterizedTest
    @ValueSource(strings = {"rw-r-----", "rw----r--", "rw--w----"})
    void aFileThatIsOpenToOthersIsRefused(String permissions) throws IOException {
        save("known".getBytes(UTF_8), permissions);
        assertRefused(permissions, "chmod 600");
    }

    @Test
    void aFileWithoutATokenIsRefused() throws IOException {
        save("\uFEFF \n".getBytes(UTF_8), "rw-------");
        assertRefused("is empty", "delete it");
        save("sesame".getBytes(UTF_16), "rw-------");
        assertRefused("is not UTF-8");
        save("sesame".getBytes(UTF_16LE), "rw-------");
        assertRefused("is not UTF-8");
        Files.delete(file());
        Files.createDirectory(file());
        assertRefused("is not a short text file");
    }

    @ParameterizedTest
    @ValueSource(strings = {"LOCAL_WORLD_SIZE", "JOB_COMPLETION_INDEX"})
    void aJobOnSeveralHostsNeedsAHomeOrAToken(String variable) {
        String absent = home.resolve("absent").toString();
        assertThatThrownBy(() -> token("HOME", absent, variable, "1"))
                .isInstanceOf(Failure.class)
                .hasMessageContainingAll(absent + "/.rankwire/token", "several hosts", "RANKWIRE_TOKEN");
    }
}
