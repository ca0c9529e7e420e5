package io.rankwire.internal.store;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where a store's data lives. It is thread-safe, gets checked arguments and whole keys, and shares no array with its
 * callers. Its string form names it in messages.
 */
public interface StoreBackend {
    void set(Map<Key, byte[]> entries);

    byte @Nullable [] tryGet(Key key);

    /** Waits for the keys and returns their values, or null once the deadline has passed. */
    @Nullable
    List<byte[]> get(List<Key> keys, Deadline deadline);

    /** Waits for the keys, and returns false once the deadline has passed. */
    boolean await(List<Key> keys, Deadline deadline);

    boolean check(List<Key> keys);

    long add(Key key, long delta);

    void append(Key key, byte[] suffix);

    byte[] compareSet(Key key, byte[] expected, byte[] desired);

    boolean delete(Key key);

    List<Key> keys();

    /** Frees everything, and fails the calls that are waiting. */
    void close();

    static IllegalStateException closed(Object store) {
        return new IllegalStateException(store + " is closed");
    }
}
