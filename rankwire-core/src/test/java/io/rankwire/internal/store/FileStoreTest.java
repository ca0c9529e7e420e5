package io.rankwire.internal.store;

import static io.rankwire.internal.store.Bytes.utf8;
import static io.rankwire.internal.store.Bytes.wire;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.rankwire.MismatchException;
import io.rankwire.RankwireException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.os.FileLocks;
import io.rankwire.store.Store;
import io.rankwire.testing.Processes;
import io.rankwire.testing.Warnings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The file's format, its locks and its life. */
class FileStoreTest {
    private static final String NATIVE = "--enable-native-access=ALL-UNNAMED";
    private static final String NOT_NATIVE = "--illegal-native-access=deny";

    /** What PyTorch writes to open a store, set a to hi, add 5 to n twice, set b, and delete b. */
    private static final String PYTORCH_LOG = """
            09000000 'refcount/ 01000000 '1
            02000000 '/a 02000000 'hi
            02000000 '/n 01000000 '5
            02000000 '/n 02000000 '10
            02000000 '/b 00000000
            03000000 '-/b 00000000
            """;

    /** The counters that two Java users leave behind. */
    private static final String ONE_CLOSED_AND_ONE_DIED = """
            08000000 'cleanup/ 01000000 '1
            09000000 'refcount/ 01000000 '1   12000000 'rankwire/refcount/ 01000000 '1
            """;

    @TempDir
    Path folder;

    private Path path;
    private final List<Process> processes = new ArrayList<>();

    @BeforeEach
    void choosePath() throws IOException {
        path = folder.toRealPath().resolve("a store");
    }

    @AfterEach
    void endProcesses() throws InterruptedException {
        for (Process process : processes) {
            process.destroyForcibly().waitFor();
        }
    }

    private Process start(String... command) throws IOException {
        Processes.assumeAllowed();
        processes.add(new ProcessBuilder(command).redirectErrorStream(true).start());
        return processes.getLast();
    }

    private Process startUser(String flag, String role, int processCount) throws IOException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String classPath = System.getProperty("java.class.path");
        String main = FileStoreUser.class.getName();
        return start(java, flag, "-Xmx64m", "-cp", classPath, main, role, path.toString(), "" + processCount);
    }

    @Test
    void writesPyTorchsFormat() {
        try (Store store = Store.file(path, 2)) {
            store.set("a", "hi");
            store.add("n", 5);
            store.append("a", utf8("!"));
            store.compareSet("a", utf8("no"), utf8("never written"));
            store.delete("a");
        }
        assertThat(path).hasBinaryContent(wire("""
                09000000 'refcount/ 01000000 '1   12000000 'rankwire/refcount/ 01000000 '1
                02000000 '/a 02000000 'hi
                02000000 '/n 01000000 '5
                02000000 '/a 03000000 'hi!
                03000000 '-/a 00000000
                08000000 'cleanup/ 01000000 '1
                09000000 'refcount/ 01000000 '0   12000000 'rankwire/refcount/ 01000000 '0
                """));
    }

    @Test
    void readsPyTorchsFormatAndLeavesItsOpenFile() throws IOException {
        Files.write(path, wire(PYTORCH_LOG));
        try (Store store = Store.file(path, 1)) {
            assertThat(store.keys()).containsExactly("a", "n");
            assertThat(store.getString("a")).isEqualTo("hi");
            assertThat(store.add("n", 1)).isEqualTo(11);
        }
        assertThat(path).exists();
    }

    @Test
    void theFileStaysUntilTheWholeWorldHasClosed() {
        try (Store early = Store.file(path, 2)) {
            early.set("k", "v");
        }
        try (Store late = Store.file(path, 2)) {
            assertThat(late.get("k", ZERO)).isEqualTo(utf8("v"));
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aRecordTornAnywhereIsIgnoredAndThenCutOff() throws IOException {
        byte[] record = wire("05000000 '/torn 40000000 '" + "x".repeat(64));
        for (int length = 1; length < record.length; length++) {
            try (Store before = Store.file(path, 2)) {
                before.set("a", "1");
                Files.write(path, Arrays.copyOf(record, length), APPEND);
                assertThat(before.keys()).containsExactly("a");
                try (Store after = Store.file(path, 2)) {
                    after.set("b", "2");
                }
                assertThat(before.keys()).as("torn after %d bytes", length).containsExactly("a", "b");
            }
        }
    }

    @Test
    void aMutatedFileWorksOrIsRefusedUntouched() throws IOException {
        int refused = 0;
        for (int seed = 0; seed < 500; seed++) {
            byte[] content = Bytes.mutate(wire(PYTORCH_LOG), new Random(seed));
            Files.write(path, content);
            try (Store writer = Store.file(path, 9);
                    Store reader = Store.file(path, 9)) {
                writer.set("fresh", "value");
                assertThat(reader.tryGet("fresh")).as("seed %d", seed).hasValue(utf8("value"));
            } catch (RankwireException e) {
                assertThat(path).as("seed %d", seed).hasBinaryContent(content);
                refused++;
            }
        }
        assertThat(refused).isBetween(50, 450);
    }

    @Test
    void someOtherFileIsRefusedUntouched() throws IOException {
        Files.writeString(path, "my thesis");
        assertThatThrownBy(() -> Store.file(path, 1)).hasMessageContainingAll(path.toString(), "not a store");
        assertThat(path).hasContent("my thesis");
        assertThat(folder.toFile().list()).containsExactly("a store");
    }

    @Test
    void badPlacesAndSettingsAreRefused() {
        assertThatThrownBy(() -> Store.file(folder.resolve("absent/store"), 1))
                .isExactlyInstanceOf(RankwireException.class)
                .hasMessageContaining(folder.resolve("absent") + " does not exist");
        assertThatThrownBy(() -> Store.file(folder, 1)).hasMessageContaining("is a folder");
        assertThatIllegalArgumentException().isThrownBy(() -> Store.file(path, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> Store.file(path, 1, ZERO));
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aFileThatIsReplacedOrRemovedIsNamed() throws IOException {
        try (Store store = Store.file(path, 1)) {
            Files.write(path, wire(PYTORCH_LOG));
            assertThatThrownBy(store::keys).hasMessageContainingAll(path.toString(), "replaced");
            Files.delete(path);
            assertThatThrownBy(() -> store.set("k", "v")).hasMessageContainingAll(path.toString(), "removed");
        }
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aLockThatIsNeverReleasedEndsInATimeout() throws IOException {
        try (Store store = Store.file(path, 1, ofMillis(10));
                FileLocks.Lock held = FileLocks.tryLock(path, true, false)) {
            assertThat(held).isNotNull();
            assertThat(store.keys()).isEmpty();
            assertThatThrownBy(() -> store.set("k", "v"))
                    .isInstanceOf(WaitTimeoutException.class)
                    .hasMessageContaining("for the lock");
        }
    }

    @Test
    void respectsAnotherProgramsFlock() throws Exception {
        assumeTrue(Files.isExecutable(Path.of("/usr/bin/flock")), "no flock command here");
        try (Store store = Store.file(path, 1)) {
            Process holder = start("/usr/bin/flock", path.toString(), "sh", "-c", "echo held; cat");
            assertThat(holder.inputReader(UTF_8).readLine()).isEqualTo("held");
            try (var writer = Background.start(() -> store.add("n", 1))) {
                writer.assertBlocked();
                holder.getOutputStream().close();
                assertThat(writer.result()).isEqualTo(1);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {NATIVE, NOT_NATIVE})
    void processesAndTheirThreadsLoseNoUpdate(String flag) throws Exception {
        for (Process process : List.of(startUser(flag, "count", 2), startUser(flag, "count", 2))) {
            String total = "" + 2 * FileStoreUser.STORES * FileStoreUser.ADDS;
            assertThat(process.inputReader(UTF_8).readAllLines()).containsExactly(total, total);
            assertThat(process.waitFor()).isZero();
        }
        assertThat(folder).isEmptyDirectory();
    }

    /** Has some users of a world of two set the key "old" and end without closing the store. */
    private void abandon(String flag, int users, boolean killed) throws Exception {
        Process user = startUser(flag, "linger", users);
        assertThat(user.inputReader(UTF_8).readLine()).isEqualTo("open");
        if (killed) {
            user.destroyForcibly();
        } else {
            user.getOutputStream().close();
        }
        user.waitFor();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void keysOutliveAProcessThatEndsWithoutClosing(boolean killed) throws Exception {
        abandon(NATIVE, 1, killed);
        try (Store late = Store.file(path, 2)) {
            assertThat(late.tryGet("old")).hasValue(utf8("address"));
        }
    }

    @Test
    void theKeysOfAWorldThatHasComeAndGoneAreSetAsideWithAWarning() throws IOException {
        Path old = folder.toRealPath().resolve("a store.old");
        Files.writeString(old, "from the run before");
        Files.write(path, wire(PYTORCH_LOG + ONE_CLOSED_AND_ONE_DIED));
        Warnings warnings = Warnings.fromNow();
        try (Store first = Store.file(path, 2)) {
            assertThat(first.add("n", 1)).isEqualTo(1);
            Store.file(path, 2).close();
            assertThat(first.keys()).containsExactly("n");
            assertThat(warnings.containing(old.toString()))
                    .singleElement()
                    .asString()
                    .contains("earlier run");
        }
        assertThat(folder.toFile().list()).containsExactly("a store.old");
        assertThat(old).hasBinaryContent(wire(PYTORCH_LOG + ONE_CLOSED_AND_ONE_DIED));
    }

    @Test
    void closesOfAnEarlierRunDoNotRemoveTheKeysOfAnEarlyLeaver() throws IOException {
        Files.write(path, wire(ONE_CLOSED_AND_ONE_DIED));
        try (Store early = Store.file(path, 2)) {
            early.set("k", "v");
        }
        try (Store late = Store.file(path, 2)) {
            assertThat(late.keys()).containsExactly("k");
        }
    }

    @Test
    void ephemeralKeysLastWhileSomebodyHasTheStoreOpen() {
        try (Store first = openWithEphemeralKeys()) {
            first.multiSet(Map.of("n", utf8("1"), "a", utf8("2")));
            try (Store second = openWithEphemeralKeys()) {
                assertThat(second.keys()).containsExactly("a", "n");
            }
        }
        try (Store third = openWithEphemeralKeys()) {
            assertThat(third.keys()).containsExactly("a");
        }
    }

    @Test
    void aDeadUsersEphemeralKeysGo() throws IOException {
        Files.write(path, wire(PYTORCH_LOG + ONE_CLOSED_AND_ONE_DIED));
        try (Store store = openWithEphemeralKeys()) {
            assertThat(store.keys()).containsExactly("a");
        }
    }

    @Test
    void ephemeralKeysStayWhileAPlainUserHasTheStoreOpen() throws IOException {
        Files.write(path, wire(ONE_CLOSED_AND_ONE_DIED));
        try (Store plain = Store.file(path, 3)) {
            plain.set("n", "fresh");
            try (Store second = openWithEphemeralKeys()) {
                assertThat(second.tryGet("n")).hasValue(utf8("fresh"));
            }
        }
    }

    @Test
    void textIsRefusedRatherThanChanged() throws IOException {
        Files.write(path, wire(PYTORCH_LOG + "02000000 2f80 00000000"));
        try (Store store = Store.file(path, 2)) {
            store.set("\uD83D\uDE00", "\uD83D\uDE00");
            assertThat(store.getString("\uD83D\uDE00")).isEqualTo("\uD83D\uDE00");
            for (Runnable call : List.<Runnable>of(
                    () -> store.set("a\uD83D", "v"), () -> store.set("a", "\uDE00v"), () -> store.prefixed("\uD83D"))) {
                assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining("half a surrogate");
            }
            store.append("a", wire("80"));
            assertThatThrownBy(() -> store.getString("a"))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("\"a\" is not UTF-8 from byte 2");
            assertThat(store.keys()).containsExactly("a", "n", "\uD83D\uDE00", "\uFFFD");
        }
    }

    @Test
    void ephemeralKeysStayWhilePyTorchMayHaveTheFileOpen() throws IOException {
        Files.write(path, wire(PYTORCH_LOG));
        try (Store store = openWithEphemeralKeys()) {
            assertThat(store.keys()).containsExactly("a", "n");
        }
    }

    private Store openWithEphemeralKeys() {
        return Store.file(path, 3, ofSeconds(10), "n"::equals);
    }

    @ParameterizedTest
    @ValueSource(strings = {NATIVE, NOT_NATIVE})
    void aKilledJobsCountersDoNotReachTheNextJob(String flag) throws Exception {
        abandon(flag, 2, true);
        Files.write(path, wire("02000000 '/n 01000000 '7  05000000 '/to"), APPEND);

        String total = "" + FileStoreUser.STORES * FileStoreUser.ADDS;
        assertThat(startUser(flag, "count", 1).inputReader(UTF_8).readAllLines())
                .endsWith(total, total);
        assertThat(folder.toFile().list()).containsExactly("a store.old");
    }

    @Test
    void aLiveUsersKeysAreKept() throws Exception {
        assertThat(startUser(NATIVE, "linger", 1).inputReader(UTF_8).readLine()).isEqualTo("open");
        try (Store store = Store.file(path, 2)) {
            assertThat(store.keys()).containsExactly("old");
        }
    }

    @Test
    void readersThatNeverPauseLetAWriterIn() throws Exception {
        try (Store store = Store.file(path, 1, Duration.ofSeconds(20))) {
            List<Background<Boolean>> readers = new ArrayList<>();
            try {
                for (int i = 0; i < 16; i++) {
                    readers.add(Background.start(false, () -> {
                        while (!Thread.currentThread().isInterrupted() && !store.check(List.of("k20"))) {
                            Thread.onSpinWait();
                        }
                        return true;
                    }));
                }
                readers.getLast().assertBlocked();
                for (int i = 1; i <= 20; i++) {
                    store.set("k" + i, "v");
                }
                assertThat(readers.getFirst().result()).isTrue();
            } finally {
                readers.forEach(Background::close);
            }
        }
    }
}
