package io.rankwire.internal.store;

import static io.rankwire.internal.store.Bytes.utf8;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.store.Store;
import io.rankwire.store.TcpStore;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every kind of store promises, seen by two of its users. */
@ParameterizedClass
@EnumSource(StoreContractTest.Kind.class)
class StoreContractTest {
    enum Kind {
        MEMORY,
        FILE,
        TCP,
        TCP_WITH_TOKEN_AND_PREFIX
    }

    @Parameter
    Kind kind;

    @TempDir
    Path folder;

    private List<Store> roots;
    private Store store;
    private Store other;

    @BeforeEach
    void open() {
        roots = switch (kind) {
            case MEMORY -> Collections.nCopies(2, Store.inMemory());
            case FILE -> List.of(Store.file(folder.resolve("store"), 2), Store.file(folder.resolve("store"), 2));
            case TCP -> {
                TcpStore host = TcpStore.builder("127.0.0.1", 0).host();
                yield List.of(TcpStore.builder("127.0.0.1", host.port()).connect(), host);
            }
            case TCP_WITH_TOKEN_AND_PREFIX -> {
                TcpStore host = TcpStore.builder("localhost", 0).token("secret").host();
                yield List.of(
                        TcpStore.builder("localhost", host.port())
                                .token("secret")
                                .connect(),
                        host);
            }
        };
        boolean prefixed = kind == Kind.TCP_WITH_TOKEN_AND_PREFIX;
        store = prefixed ? roots.get(0).prefixed("job") : roots.get(0);
        other = prefixed ? roots.get(1).prefixed("job") : roots.get(1);
    }

    @AfterEach
    void close() {
        roots.forEach(Store::close);
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aWriteIsSeenByAllAsSoonAsItReturns() {
        for (int i = 0; i < 50; i++) {
            store.set("clé", "värde " + i);
            assertThat(other.tryGet("clé")).hasValue(utf8("värde " + i));
        }
        assertThat(other.getString("clé")).isEqualTo("värde 49");
    }

    @Test
    void anEmptyValueIsNotAnAbsentOne() {
        assertThat(store.tryGet("")).isEmpty();
        assertThat(store.check(List.of(""))).isFalse();
        other.set("", new byte[0]);
        assertThat(store.tryGet("")).hasValue(new byte[0]);
        assertThat(store.get("", ZERO)).isEmpty();
        assertThat(store.check(List.of(""))).isTrue();
    }

    @Test
    void arraysAreCopied() {
        byte[] value = {1};
        store.set("set", value);
        store.append("appended", value);
        store.compareSet("compared", new byte[0], value)[0] = 2;
        value[0] = 3;
        store.get("set")[0] = 4;
        store.tryGet("set").orElseThrow()[0] = 5;
        assertThat(store.multiGet(List.of("set", "appended", "compared")))
                .allSatisfy(stored -> assertThat(stored).containsExactly(1));
    }

    @ParameterizedTest
    @ValueSource(ints = {128, 129, 16_385, 65_537, 8 << 20})
    void valuesOfEverySizeSurvive(int length) {
        byte[] value = Bytes.random(length, length);
        store.set("value", value);
        store.set("after", "it");
        assertThat(Arrays.mismatch(other.get("value"), value)).isEqualTo(-1);
        assertThat(other.getString("after")).isEqualTo("it");
    }

    @Test
    void countersAreDecimalText() {
        assertThat(store.add("n", 5)).isEqualTo(5);
        assertThat(other.add("n", -7)).isEqualTo(-2);
        assertThat(store.getString("n")).isEqualTo("-2");
        store.set("n", "9000000000");
        assertThat(other.add("n", 1)).isEqualTo(9_000_000_001L);
    }

    @Test
    void addingToTextFailsAndHarmsNothing() {
        store.set("n", "many");
        assertThatThrownBy(() -> store.add("n", 1))
                .isExactlyInstanceOf(RankwireException.class)
                .hasMessageContaining("not a number");
        assertThat(store.getString("n")).isEqualTo("many");
    }

    @Test
    void appendJoinsUpToTheLimit() {
        store.append("log", utf8("ab"));
        other.append("log", utf8("cd"));
        assertThatThrownBy(() -> store.append("log", new byte[(8 << 20) - 3]))
                .isExactlyInstanceOf(RankwireException.class)
                .hasMessageContaining("at most 8388608");
        assertThat(store.getString("log")).isEqualTo("abcd");
    }

    @Test
    void compareSetFollowsPyTorch() {
        assertThat(store.compareSet("k", utf8("old"), utf8("a"))).isEqualTo(utf8("old"));
        assertThat(store.tryGet("k")).isEmpty();
        assertThat(store.compareSet("k", new byte[0], utf8("a"))).isEqualTo(utf8("a"));
        assertThat(other.compareSet("k", new byte[0], utf8("b"))).isEqualTo(utf8("a"));
        assertThat(other.compareSet("k", utf8("a"), utf8("c"))).isEqualTo(utf8("c"));
        assertThat(store.getString("k")).isEqualTo("c");
    }

    @Test
    void deleteSaysWhetherTheKeyWasSet() {
        store.set("k", "v");
        assertThat(other.delete("k")).isTrue();
        assertThat(store.delete("k")).isFalse();
        assertThat(store.keys()).isEmpty();
        assertThat(store.add("k", 1)).isEqualTo(1);
    }

    @Test
    void manyKeysTravelTogether() {
        Map<String, byte[]> entries = new HashMap<>();
        List<String> keys = IntStream.range(0, 5000).mapToObj(i -> "k" + i).toList();
        keys.forEach(key -> entries.put(key, utf8(key.repeat(key.length() - 2))));
        store.multiSet(entries);
        assertThat(other.multiGet(keys))
                .containsExactlyElementsOf(keys.stream().map(entries::get).toList());
        assertThat(other.keys()).isEqualTo(keys.stream().sorted().toList());
    }

    @Test
    void noKeysAreAllSet() {
        store.multiSet(Map.of());
        store.await(List.of(), ZERO);
        assertThat(store.multiGet(List.of())).isEmpty();
        assertThat(store.check(List.of())).isTrue();
    }

    @Test
    void prefixesNestAndCloseAlone() {
        Store inner = store.prefixed("a").prefixed("b");
        inner.set("k", "v");
        store.set("ab", "outside");
        assertThat(other.getString("a/b/k")).isEqualTo("v");
        assertThat(other.prefixed("a").keys()).containsExactly("b/k");
        inner.close();
        assertThatIllegalStateException().isThrownBy(() -> inner.get("k"));
        assertThat(store.keys()).containsExactly("a/b/k", "ab");
    }

    @Test
    void everyKindOfWriteEndsAWaitOnTheSameObject() throws Exception {
        try (var waiter = Background.start(() -> store.multiGet(List.of("a", "b", "c", "d")))) {
            store.append("b", utf8("2"));
            store.set("a", "1");
            store.add("c", 3);
            waiter.assertBlocked();
            store.compareSet("d", new byte[0], utf8("4"));
            assertThat(waiter.result()).containsExactly(utf8("1"), utf8("2"), utf8("3"), utf8("4"));
        }
    }

    @Test
    void aTimeoutNamesTheMissingKeys() {
        store.set("here", "v");
        long startNanos = System.nanoTime();
        assertThatThrownBy(() -> store.await(List.of("here", "gone"), ofMillis(50)))
                .isInstanceOf(WaitTimeoutException.class)
                .hasMessageContainingAll("50 ms", "gone")
                .hasMessageNotContaining("here");
        assertThat(System.nanoTime() - startNanos).isGreaterThanOrEqualTo(50_000_000);
        assertThatThrownBy(() -> store.get("gone", ZERO)).isInstanceOf(WaitTimeoutException.class);
        other.set("gone", "back");
        assertThat(store.get("gone", ChronoUnit.FOREVER.getDuration())).isEqualTo(utf8("back"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInterruptEndsOnlyTheWait(boolean virtual) throws Exception {
        Callable<Boolean> call = () -> {
            assertThatThrownBy(() -> store.get("late")).isInstanceOf(WaitInterruptedException.class);
            assertThatThrownBy(() -> store.await(List.of("late"))).isInstanceOf(WaitInterruptedException.class);
            store.set("late", "set with the flag up");
            return Thread.currentThread().isInterrupted();
        };
        try (var waiter = Background.start(virtual, call)) {
            waiter.assertBlocked();
            waiter.interrupt();
            assertThat(waiter.result()).isTrue();
        }
        assertThat(store.getString("late")).isEqualTo("set with the flag up");
    }

    @Test
    void waitsThatExpireAsTheKeyArrivesLeaveNoStrayReply() throws Exception {
        for (int i = 0; i < 100; i++) {
            String key = "k" + i;
            try (var setter = Background.start(() -> other.add(key, 1))) {
                Throwable failure = catchThrowable(() -> store.get(key, ZERO));
                assertThat(failure == null || failure instanceof WaitTimeoutException)
                        .as("%s", failure)
                        .isTrue();
                assertThat(setter.result()).isEqualTo(1);
            }
            assertThat(store.add(key, 1)).isEqualTo(2);
        }
    }

    @Test
    void concurrentAddsEachGetTheirOwnTotal() throws Exception {
        List<Long> totals = inThreads(200, i -> () -> (i % 2 == 0 ? store : other).add("n", 1));
        assertThat(totals.stream().sorted().toList())
                .isEqualTo(LongStream.rangeClosed(1, 200).boxed().toList());
    }

    @Test
    void aChainOfWaitersUnwinds() throws Exception {
        List<Long> seen = inThreads(30, i -> () -> {
            long before = i == 29 ? 0 : Long.parseLong(store.getString("link" + (i + 1)));
            return store.add("link" + i, before + 1);
        });
        assertThat(seen.getFirst()).isEqualTo(30);
    }

    @Test
    void closingFailsWaitsAndLaterCalls() throws Exception {
        try (var waiter = Background.start(() -> store.get("never"))) {
            waiter.assertBlocked();
            roots.getFirst().close();
            assertThatIllegalStateException().isThrownBy(waiter::result);
        }
        assertThatIllegalStateException().isThrownBy(() -> store.set("k", "v"));
        assertThatIllegalStateException().isThrownBy(store::keys);
        assertThatIllegalStateException().isThrownBy(() -> store.prefixed("p"));
    }

    @Test
    void badArgumentsAreRefused() {
        byte[] largest = new byte[8 << 20];
        Map<String, byte[]> tooMuch = new HashMap<>();
        IntStream.range(0, 8).forEach(i -> tooMuch.put("k" + i, largest));
        assertThatIllegalArgumentException().isThrownBy(() -> store.multiSet(tooMuch));
        assertThatIllegalArgumentException().isThrownBy(() -> store.set(null, "v"));
        assertThatIllegalArgumentException().isThrownBy(() -> store.set("k", (byte[]) null));
        assertThatIllegalArgumentException().isThrownBy(() -> store.set("k".repeat(8192), "v"));
        assertThatIllegalArgumentException().isThrownBy(() -> store.set("k", new byte[(8 << 20) + 1]));
        assertThatIllegalArgumentException().isThrownBy(() -> store.check(Collections.nCopies(131_073, "k")));
        assertThatIllegalArgumentException().isThrownBy(() -> store.get("k", ofSeconds(-1)));
        assertThat(store.keys()).isEmpty();
    }

    @Test
    void theLongestKeyWorks() {
        String key = "k".repeat(8191);
        roots.getFirst().set(key, "v");
        assertThat(roots.getLast().delete(key)).isTrue();
        assertThat(roots.getFirst().tryGet(key)).isEmpty();
    }

    private static <T> List<T> inThreads(int count, IntFunction<Callable<T>> calls) throws Exception {
        List<Background<T>> threads =
                IntStream.range(0, count).mapToObj(calls).map(Background::start).toList();
        try {
            List<T> results = new ArrayList<>();
            for (Background<T> thread : threads) {
                results.add(thread.result());
            }
            return results;
        } finally {
            threads.forEach(Background::close);
        }
    }
}
