package io.rankwire.internal.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.rankwire.internal.error.Failure;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keys and values, with PyTorch's rules for changing them. It takes over the arrays that it is given and never changes
 * one, so they can be shared. Its owner keeps other threads out.
 */
public final class Table {
    /** Hears of each change, once it is made. */
    public interface Observer {
        /** The value is null if the key was deleted. */
        void changed(Key key, byte @Nullable [] value);
    }

    private final Map<Key, byte[]> values = new HashMap<>();
    private final Observer observer;

    public Table(Observer observer) {
        this.observer = observer;
    }

    public byte @Nullable [] get(Key key) {
        return values.get(key);
    }

    public boolean contains(Key key) {
        return values.containsKey(key);
    }

    public boolean containsAll(List<Key> keys) {
        return values.keySet().containsAll(keys);
    }

    public int size() {
        return values.size();
    }

    public List<Key> keys() {
        return new ArrayList<>(values.keySet());
    }

    public void set(Key key, byte[] value) {
        values.put(key, value);
        observer.changed(key, value);
    }

    public boolean delete(Key key) {
        if (values.remove(key) == null) {
            return false;
        }
        observer.changed(key, null);
        return true;
    }

    public long counter(Key key) {
        return parseCounter(key, values.get(key));
    }

    /** Returns whether the key holds a counter of at least the given number. */
    public boolean hasReached(Key key, long least) {
        try {
            return counter(key) >= least;
        } catch (Failure notANumber) {
            return false;
        }
    }

    public long add(Key key, long delta) {
        long total = counter(key) + delta;
        set(key, Long.toString(total).getBytes(US_ASCII));
        return total;
    }

    public void append(Key key, byte[] suffix) {
        byte[] old = values.getOrDefault(key, new byte[0]);
        checkAppend(key, old, suffix);
        byte[] joined = Arrays.copyOf(old, old.length + suffix.length);
        System.arraycopy(suffix, 0, joined, old.length, suffix.length);
        set(key, joined);
    }

    public byte[] compareSet(Key key, byte[] expected, byte[] desired) {
        byte[] current = values.get(key);
        if (current == null ? expected.length == 0 : Arrays.equals(current, expected)) {
            set(key, desired);
            return desired;
        }
        return current == null ? expected : current;
    }

    /** Repeats a change that was made elsewhere, of which the observer does not hear. */
    public void replay(Key key, byte @Nullable [] value) {
        if (value == null) {
            values.remove(key);
        } else {
            values.put(key, value);
        }
    }

    /** Forgets everything, of which the observer does not hear. */
    public void clear() {
        values.clear();
    }

    public static long parseCounter(Key key, byte @Nullable [] value) {
        try {
            return value == null ? 0 : Long.parseLong(new String(value, US_ASCII).strip());
        } catch (NumberFormatException e) {
            throw new Failure("cannot add to the key " + key.quoted() + ": its value is not a number");
        }
    }

    public static void checkAppend(Key key, byte @Nullable [] value, byte[] suffix) {
        if (value != null && value.length + suffix.length > StoreLimits.VALUE_BYTES) {
            throw new Failure("cannot append " + suffix.length + " bytes to the " + value.length + " of the key "
                    + key.quoted() + ": a value takes at most " + StoreLimits.VALUE_BYTES);
        }
    }
}
