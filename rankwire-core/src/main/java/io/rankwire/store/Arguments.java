package io.rankwire.store;

import io.rankwire.internal.store.Deadline;
import io.rankwire.internal.store.StoreLimits;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The checks that calls make on what they are given. */
final class Arguments {
    private Arguments() {}

    static <T> T present(@Nullable T argument, String name) {
        if (argument == null) {
            throw new IllegalArgumentException(name + " is null");
        }
        return argument;
    }

    static void positive(long argument, String name) {
        if (argument <= 0) {
            throw new IllegalArgumentException(name + " must be positive, but is " + argument);
        }
    }

    static Duration timeout(Duration timeout) {
        if (!present(timeout, "timeout").isPositive()) {
            throw new IllegalArgumentException("timeout must be positive, but is " + timeout);
        }
        return timeout;
    }

    static Deadline limit(Duration limit) {
        if (present(limit, "limit").isNegative()) {
            throw new IllegalArgumentException("limit must not be negative, but is " + limit);
        }
        return Deadline.after(limit);
    }

    static byte[] value(byte[] value, String name) {
        atMost(present(value, name).length, StoreLimits.VALUE_BYTES, "bytes in one value");
        return value;
    }

    static void atMost(long amount, long limit, String what) {
        if (amount > limit) {
            throw new IllegalArgumentException("a store takes at most " + limit + " " + what + ", but got " + amount);
        }
    }
}
