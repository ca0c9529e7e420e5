package io.rankwire.store;

import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.StoreBackend;
import io.rankwire.internal.store.StoreLimits;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Every {@link Store}. It checks arguments, applies the prefix and words timeouts, and a backend does the rest. */
sealed class StoreView implements Store permits TcpStore {
    static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);

    private static final int MISSING_KEYS_SHOWN = 8;
    private static final int MISSING_KEYS_SEARCHED = 1024;

    private final StoreBackend backend;
    private final Duration timeout;
    private final String prefix;
    private final @Nullable StoreView parent;
    private volatile boolean closed;

    /** Creates the store that owns a backend. */
    StoreView(StoreBackend backend, Duration timeout) {
        this(backend, timeout, Key.USERS, null);
    }

    private StoreView(StoreBackend backend, Duration timeout, String prefix, @Nullable StoreView parent) {
        this.backend = backend;
        this.timeout = timeout;
        this.prefix = prefix;
        this.parent = parent;
    }

    /** Calls a backend, and turns its failure into an exception of the API. */
    static <T> T call(Supplier<T> call) {
        try {
            return call.get();
        } catch (Failure.Timeout e) {
            throw new WaitTimeoutException(e.getMessage());
        } catch (Failure.Interrupted e) {
            throw new WaitInterruptedException(e.getMessage());
        } catch (Failure e) {
            throw new RankwireException(
                    e.getMessage(), e.getCause() instanceof Failure earlier ? earlier.getCause() : e.getCause());
        }
    }

    static void run(Runnable action) {
        call(() -> {
            action.run();
            return true;
        });
    }

    @Override
    public Duration timeout() {
        return timeout;
    }

    @Override
    public void set(String key, byte[] value) {
        run(() -> backend.set(Map.of(resolve(key), Arguments.value(value, "value"))));
    }

    @Override
    public void multiSet(Map<String, byte[]> entries) {
        ensureOpen();
        Map<Key, byte[]> resolved = new LinkedHashMap<>();
        long totalBytes = 0;
        for (Map.Entry<String, byte[]> entry :
                Arguments.present(entries, "entries").entrySet()) {
            Key key = resolve(entry.getKey());
            byte[] value = Arguments.value(entry.getValue(), "value");
            resolved.put(key, value);
            totalBytes += key.bytes().length + value.length;
        }
        checkRequest(resolved.size(), totalBytes);
        run(() -> backend.set(resolved));
    }

    @Override
    public byte[] get(String key, Duration limit) {
        return fetch(List.of(resolve(key)), Arguments.limit(limit)).getFirst();
    }

    @Override
    public Optional<byte[]> tryGet(String key) {
        return call(() -> Optional.ofNullable(backend.tryGet(resolve(key))));
    }

    @Override
    public List<byte[]> multiGet(List<String> keys) {
        return Collections.unmodifiableList(fetch(resolveAll(keys), Deadline.after(timeout)));
    }

    @Override
    public long add(String key, long delta) {
        return call(() -> backend.add(resolve(key), delta));
    }

    @Override
    public void append(String key, byte[] suffix) {
        run(() -> backend.append(resolve(key), Arguments.value(suffix, "suffix")));
    }

    @Override
    public byte[] compareSet(String key, byte[] expected, byte[] desired) {
        return call(() -> backend.compareSet(
                resolve(key), Arguments.value(expected, "expected"), Arguments.value(desired, "desired")));
    }

    @Override
    public boolean delete(String key) {
        return call(() -> backend.delete(resolve(key)));
    }

    @Override
    public boolean check(List<String> keys) {
        return call(() -> backend.check(resolveAll(keys)));
    }

    @Override
    public void await(List<String> keys, Duration limit) {
        List<Key> resolved = resolveAll(keys);
        Deadline deadline = Arguments.limit(limit);
        if (!call(() -> backend.await(resolved, deadline))) {
            throw timedOut(resolved, deadline);
        }
    }

    @Override
    public List<String> keys() {
        ensureOpen();
        return call(backend::keys).stream()
                .map(Key::toString)
                .filter(key -> key.startsWith(prefix))
                .map(key -> key.substring(prefix.length()))
                .sorted()
                .toList();
    }

    @Override
    public Store prefixed(String prefix) {
        Key joined = resolve(Arguments.present(prefix, "prefix").concat("/"));
        return new StoreView(backend, timeout, joined.toString(), this);
    }

    @Override
    public void close() {
        closed = true;
        if (parent == null) {
            run(backend::close);
        }
    }

    @Override
    public String toString() {
        return parent == null
                ? backend.toString()
                : "the prefix " + Key.of(prefix).quoted() + " of " + backend;
    }

    /** Checks that the store is open, and returns the key as the backend knows it. */
    Key resolve(String key) {
        ensureOpen();
        Key resolved = new Key(Text.encode(prefix.concat(Arguments.present(key, "key")), "key"));
        Arguments.atMost(resolved.bytes().length - 1, StoreLimits.KEY_BYTES - 1, "bytes in one key, prefixes included");
        return resolved;
    }

    private List<Key> resolveAll(List<String> keys) {
        ensureOpen();
        List<Key> resolved =
                Arguments.present(keys, "keys").stream().map(this::resolve).toList();
        checkRequest(
                resolved.size(),
                resolved.stream().mapToLong(key -> key.bytes().length).sum());
        return resolved;
    }

    private static void checkRequest(int keyCount, long totalBytes) {
        Arguments.atMost(keyCount, StoreLimits.KEYS_PER_REQUEST, "keys in one call");
        Arguments.atMost(totalBytes, StoreLimits.REQUEST_BYTES, "bytes in one call");
    }

    private void ensureOpen() {
        for (StoreView view = this; view != null; view = view.parent) {
            if (view.closed) {
                throw StoreBackend.closed(view);
            }
        }
    }

    private List<byte[]> fetch(List<Key> keys, Deadline deadline) {
        return call(() -> Optional.ofNullable(backend.get(keys, deadline))).orElseThrow(() -> timedOut(keys, deadline));
    }

    private WaitTimeoutException timedOut(List<Key> keys, Deadline deadline) {
        List<String> missing = new ArrayList<>();
        for (Key key : keys.subList(0, Math.min(keys.size(), MISSING_KEYS_SEARCHED))) {
            if (keys.size() == 1 || !call(() -> backend.check(List.of(key)))) {
                if (missing.size() == MISSING_KEYS_SHOWN) {
                    missing.add("and more");
                    break;
                }
                missing.add(key.quoted());
            }
        }
        String names = missing.isEmpty() ? "all " + keys.size() + " keys" : String.join(", ", missing);
        return new WaitTimeoutException("waited " + deadline + " on " + backend + ", but nobody set " + names);
    }
}
