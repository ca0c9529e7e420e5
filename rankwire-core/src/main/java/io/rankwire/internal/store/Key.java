package io.rankwire.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A key as it travels and is stored: opaque bytes. Users' keys start with a slash and the stores' own do not. Being
 * comparable keeps a hash map fast when keys collide.
 */
public final class Key implements Comparable<Key> {
    /** How every user's key begins. */
    public static final String USERS = "/";

    private final byte[] bytes;

    /** Takes over the array. */
    public Key(byte[] bytes) {
        this.bytes = bytes;
    }

    public static Key of(String text) {
        return new Key(text.getBytes(UTF_8));
    }

    /** Returns the bytes, which the caller must not change. */
    public byte[] bytes() {
        return bytes;
    }

    @Override
    public int compareTo(Key other) {
        return Arrays.compareUnsigned(bytes, other.bytes);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Key key && Arrays.equals(bytes, key.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    @Override
    public String toString() {
        return new String(bytes, UTF_8);
    }

    /** Returns the key for a message, as a user would write it. */
    public String quoted() {
        String text = toString();
        return '"' + (text.startsWith(USERS) ? text.substring(1) : text) + '"';
    }
}
