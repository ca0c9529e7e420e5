package io.rankwire.djl;

import org.jspecify.annotations.Nullable;

/** Checks of what callers pass. */
final class Arguments {
    private Arguments() {}

    static <T> T present(@Nullable T value, String name) {
        if (value == null) {
            throw new IllegalArgumentException(name + " is null");
        }
        return value;
    }

    static void positive(long value, String name) {
        if (value < 1) {
            throw new IllegalArgumentException(name + " is " + value + ", but must be at least 1");
        }
    }
}
