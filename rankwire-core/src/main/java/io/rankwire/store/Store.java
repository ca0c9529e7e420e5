package io.rankwire.store;

import io.rankwire.MismatchException;
import io.rankwire.RankwireException;
import io.rankwire.WaitInterruptedException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.store.MemoryBackend;
import io.rankwire.internal.store.file.FileBackend;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A small map from strings to bytes that several processes share, and in which a reader can wait for a key. It lives
 * on a server ({@link TcpStore}), in a {@linkplain #file(Path, int) file} or {@linkplain #inMemory() in memory}.
 *
 * <p>Every call is thread-safe, and one thread's wait never holds up another's call. Once a write has returned, every
 * user of the store sees it. Arrays are copied on the way in and out.
 *
 * <p>A wait that outlasts its limit throws {@link WaitTimeoutException}, and an interrupted one throws
 * {@link WaitInterruptedException} and leaves the flag set; the store stays usable after both. A lost server or file
 * is a {@link RankwireException}. Use after {@link #close} is an {@link IllegalStateException}.
 *
 * <p>A key takes at most 8,191 bytes of UTF-8, prefixes included, and a value at most 8 MiB. One call takes at most
 * 131,072 keys and 64 MiB. More than that, or {@code null}, is an {@link IllegalArgumentException}. So is a string
 * with half a surrogate pair, which UTF-8 cannot hold.
 *
 * <p>Methods may be added, so this interface is not for others to implement.
 */
public interface Store extends AutoCloseable {
    /** Returns a new, empty store for the threads of this JVM, with a timeout of five minutes. */
    static Store inMemory() {
        return new StoreView(new MemoryBackend(), StoreView.DEFAULT_TIMEOUT);
    }

    /** Like {@link #file(Path, int, Duration)}, with a timeout of five minutes. */
    static Store file(Path path, int worldSize) {
        return file(path, worldSize, StoreView.DEFAULT_TIMEOUT);
    }

    /**
     * Opens a store kept in a file, in the format of PyTorch's {@code FileStore}. As there, a process that ends
     * without closing the store loses no key: the file stays for the users that have yet to come. Once {@code worldSize}
     * users have come and all have gone, the next opener begins a new run. It copies the file to {@code <path>.old}, warns,
     * and starts empty.
     *
     * @param path the file, which is created if need be; its folder must exist
     * @param worldSize how many will open the store; the file is removed when they have all closed it
     * @param timeout the limit of waits that are not given one
     */
    static Store file(Path path, int worldSize, Duration timeout) {
        return openFile(path, worldSize, timeout, null);
    }

    /**
     * Like {@link #file(Path, int, Duration)}, with keys that last only while somebody has the store open. If all its users
     * have closed it or died, those keys are deleted before this returns. So {@code key -> true} gives each run an empty
     * store, provided that a writer keeps it open until the readers have come. Other keys stay, even from run to run. A
     * PyTorch process that has died cannot be told from a live one, and keeps all keys.
     *
     * @param ephemeral is given whole keys, with their prefixes, and must not use the store
     */
    static Store file(Path path, int worldSize, Duration timeout, Predicate<String> ephemeral) {
        return openFile(path, worldSize, timeout, Arguments.present(ephemeral, "ephemeral"));
    }

    private static Store openFile(Path path, int worldSize, Duration timeout, @Nullable Predicate<String> ephemeral) {
        Arguments.present(path, "path");
        Arguments.positive(worldSize, "worldSize");
        Arguments.timeout(timeout);
        return new StoreView(StoreView.call(() -> FileBackend.open(path, worldSize, timeout, ephemeral)), timeout);
    }

    /** Returns the limit of waits that are not given one. */
    Duration timeout();

    /** Sets a key, replacing any value that it had. */
    void set(String key, byte[] value);

    /** Sets a key to a string, in UTF-8. */
    default void set(String key, String value) {
        set(key, Text.encode(value, "value"));
    }

    /** Sets several keys in one step. */
    void multiSet(Map<String, byte[]> entries);

    /** Returns a key's value, waiting up to the store's timeout for the key to be set. */
    default byte[] get(String key) {
        return get(key, timeout());
    }

    /** Returns a key's value, waiting up to {@code limit} for the key to be set. */
    byte[] get(String key, Duration limit);

    /**
     * Like {@link #get(String)}, and decodes the value as UTF-8.
     *
     * @throws MismatchException if it is not UTF-8
     */
    default String getString(String key) {
        return Text.decode(get(key), key);
    }

    /** Returns a key's value if it has one, without waiting for it. */
    Optional<byte[]> tryGet(String key);

    /** Returns the values of several keys in the order given, waiting up to the store's timeout for all to be set. */
    List<byte[]> multiGet(List<String> keys);

    /**
     * Adds to a counter atomically and returns the new total. A counter is kept as decimal text, and an absent one
     * counts as zero.
     *
     * @throws RankwireException if the key holds something other than a number
     */
    long add(String key, long delta);

    /**
     * Adds bytes to the end of a key's value atomically. An absent key counts as empty.
     *
     * @throws RankwireException if the value would outgrow the limit
     */
    void append(String key, byte[] suffix);

    /**
     * Sets a key to {@code desired} if its value is {@code expected}, atomically. An absent key counts as empty.
     *
     * @return the key's value after the call; as in PyTorch, {@code expected} if the key is still absent
     */
    byte[] compareSet(String key, byte[] expected, byte[] desired);

    /** Removes a key and returns whether it was set. */
    boolean delete(String key);

    /** Returns whether all the keys are set, without waiting for them. */
    boolean check(List<String> keys);

    /** Waits up to the store's timeout until all the keys are set. */
    default void await(List<String> keys) {
        await(keys, timeout());
    }

    /** Waits up to {@code limit} until all the keys are set. The exception of a timeout names the missing ones. */
    void await(List<String> keys, Duration limit);

    /**
     * Returns the keys that are set, sorted. A prefixed store returns only its own, without the prefix. If another program
     * has set a key that is not UTF-8, it is listed with U+FFFD for the odd bytes, and cannot be read by that name.
     */
    List<String> keys();

    /**
     * Returns a view in which {@code key} stands for this store's {@code prefix + "/" + key}, like PyTorch's
     * {@code PrefixStore}. It need not be closed, and closing it leaves this store open.
     */
    Store prefixed(String prefix);

    /** Closes this store and its prefixed views. Closing again does nothing. */
    @Override
    void close();
}
