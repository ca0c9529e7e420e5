package io.rankwire.internal.store;

import io.rankwire.internal.error.Failure;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The face of every store: it checks arguments, applies the prefix and words timeouts, and a backend does the rest. */
public sealed class StoreClient implements AutoCloseable permits TcpStoreClient {
    public static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(5);
    private static final int MISSING_KEYS_SHOWN = 8;
    private static final int MISSING_KEYS_SEARCHED = 1024;

    private final Backend backend;
    private final Duration timeout;
    private final String prefix;
    private final @Nullable StoreClient parent;
    private volatile boolean closed;

    /** Creates the store that owns a backend. */
    StoreClient(Backend backend, Duration timeout) {
        this(backend, timeout, "/", null);
    }

    private StoreClient(Backend backend, Duration timeout, String prefix, @Nullable StoreClient parent) {
        this.backend = backend;
        this.timeout = timeout;
        this.prefix = prefix;
        this.parent = parent;
    }

    public static StoreClient inMemory() {
        return new StoreClient(new MemoryBackend(), DEFAULT_TIMEOUT);
    }

    public static StoreClient file(Path path, int worldSize, Duration timeout, @Nullable Predicate<String> ephemeral) {
        Arguments.present(path, "path");
        Arguments.positive(worldSize, "worldSize");
        Arguments.timeout(timeout);
        return new StoreClient(FileBackend.open(path, worldSize, timeout, ephemeral), timeout);
    }

    public void set(String key, String value) {
        set(key, Text.encode(value, "value"));
    }

    public byte[] get(String key) {
        return get(key, timeout);
    }

    public String getString(String key) {
        return Text.decode(get(key), key);
    }

    public Duration timeout() {
        return timeout;
    }

    public void set(String key, byte[] value) {
        backend.set(Map.of(resolve(key), Arguments.value(value, "value")));
    }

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
        backend.set(resolved);
    }

    public byte[] get(String key, Duration limit) {
        return fetch(List.of(resolve(key)), Arguments.limit(limit)).getFirst();
    }

    public Optional<byte[]> tryGet(String key) {
        return Optional.ofNullable(backend.tryGet(resolve(key)));
    }

    public List<byte[]> multiGet(List<String> keys) {
        return Collections.unmodifiableList(fetch(resolveAll(keys), Deadline.after(timeout)));
    }

    public long add(String key, long delta) {
        return backend.add(resolve(key), delta);
    }

    public void append(String key, byte[] suffix) {
        backend.append(resolve(key), Arguments.value(suffix, "suffix"));
    }

    public byte[] compareSet(String key, byte[] expected, byte[] desired) {
        return backend.compareSet(
                resolve(key), Arguments.value(expected, "expected"), Arguments.value(desired, "desired"));
    }

    public boolean delete(String key) {
        return backend.delete(resolve(key));
    }

    public boolean check(List<String> keys) {
        return backend.check(resolveAll(keys));
    }

    public void await(List<String> keys, Duration limit) {
        List<Key> resolved = resolveAll(keys);
        Deadline deadline = Arguments.limit(limit);
        if (!backend.await(resolved, deadline)) {
            throw timedOut(resolved, deadline);
        }
    }

    public List<String> keys() {
        ensureOpen();
        List<String> own = new ArrayList<>();
        for (Key key : backend.keys()) {
            String text = key.toString();
            if (text.startsWith(prefix)) {
                own.add(text.substring(prefix.length()));
            }
        }
        Collections.sort(own);
        return Collections.unmodifiableList(own);
    }

    public StoreClient prefixed(String prefix) {
        Key joined = resolve(Arguments.present(prefix, "prefix").concat("/"));
        return new StoreClient(backend, timeout, joined.toString(), this);
    }

    @Override
    public void close() {
        closed = true;
        if (parent == null) {
            backend.close();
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
        Key resolved = Key.of(prefix.concat(Arguments.present(key, "key")));
        Arguments.atMost(resolved.bytes().length - 1, Limits.KEY_BYTES - 1, "bytes in one key, prefixes included");
        return resolved;
    }

    private List<Key> resolveAll(List<String> keys) {
        ensureOpen();
        List<Key> resolved = new ArrayList<>();
        long totalBytes = 0;
        for (String key : Arguments.present(keys, "keys")) {
            resolved.add(resolve(key));
            totalBytes += resolved.getLast().bytes().length;
        }
        checkRequest(resolved.size(), totalBytes);
        return resolved;
    }

    private static void checkRequest(int keyCount, long totalBytes) {
        Arguments.atMost(keyCount, Limits.KEYS_PER_REQUEST, "keys in one call");
        Arguments.atMost(totalBytes, Limits.REQUEST_BYTES, "bytes in one call");
    }

    private void ensureOpen() {
        for (StoreClient view = this; view != null; view = view.parent) {
            if (view.closed) {
                throw Backend.closed(view);
            }
        }
    }

    private List<byte[]> fetch(List<Key> keys, Deadline deadline) {
        List<byte[]> values = backend.get(keys, deadline);
        if (values == null) {
            throw timedOut(keys, deadline);
        }
        return values;
    }

    private Failure.Timeout timedOut(List<Key> keys, Deadline deadline) {
        List<String> missing = new ArrayList<>();
        for (Key key : keys.subList(0, Math.min(keys.size(), MISSING_KEYS_SEARCHED))) {
            if (keys.size() == 1 || !backend.check(List.of(key))) {
                if (missing.size() == MISSING_KEYS_SHOWN) {
                    missing.add("and more");
                    break;
                }
                missing.add(key.quoted());
            }
        }
        String names = missing.isEmpty() ? "all " + keys.size() + " keys" : String.join(", ", missing);
        return new Failure.Timeout("waited " + deadline + " on " + backend + ", but nobody set " + names);
    }
}
