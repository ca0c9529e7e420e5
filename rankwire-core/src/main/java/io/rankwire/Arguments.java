package io.rankwire;

import org.jspecify.annotations.Nullable;

/** Checks that the whole API shares. */
final class Arguments {
    private Arguments() {}

    static <T> T present(@Nullable T value, String name) {
        if (value == null) {
            throw new IllegalArgumentException(name + " must not be null");
        }
        return value;
    }
}
