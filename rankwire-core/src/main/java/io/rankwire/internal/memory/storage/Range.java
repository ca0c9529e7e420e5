package io.rankwire.internal.memory.storage;

import org.jspecify.annotations.Nullable;

/** The bytes from {@code from} up to {@code to}, and their node in at most one {@link RangeTree}. */
abstract class Range<T extends Range<T>> {
    long from;
    long to;

    /** Which of those bytes, if not all. */
    @Nullable
    Footprint footprint;

    @Nullable
    T left;

    @Nullable
    T right;

    /** The greatest {@code to} in this subtree. */
    long reach;

    /** Orders ranges that start at the same byte. Its hash is the node's priority. */
    long serial;

    Range(long from, long to) {
        this.from = from;
        this.to = to;
    }
}
