package io.rankwire.internal.store.file;

import io.rankwire.internal.store.Key;
import io.rankwire.internal.store.Table;

/**
 * The counters by which the users of a file store decide who removes it. The caller holds the file's exclusive lock.
 *
 * <p>A user that has died stays counted as open, as in PyTorch, so nobody removes the file while a reader of its keys may
 * still come. The counting starts afresh when a new run is known to have begun.
 */
record FileUsers(Table table, int worldSize) {
    private static final Key OPEN = Key.of("refcount/");
    private static final Key CLOSED = Key.of("cleanup/");

    /** How many of {@link #OPEN} hold the companion's lock while they live. PyTorch's users do not. */
    private static final Key OPEN_WITH_LOCK = Key.of("rankwire/refcount/");

    /** How many of {@link #OPEN} have been found dead. They are no longer among {@link #OPEN_WITH_LOCK}. */
    private static final Key DEAD = Key.of("rankwire/dead/");

    /** Call this when nobody holds the companion's lock. */
    void countTheDead() {
        long died = table.counter(OPEN_WITH_LOCK);
        if (died > 0) {
            table.add(DEAD, died);
            table.add(OPEN_WITH_LOCK, -died);
        }
    }

    /** Returns whether every user so far has closed the file or died. */
    boolean areAllGone() {
        return present() == 0;
    }

    /** Returns whether a whole world has come and gone, so that the file would have been removed had all closed it. */
    boolean outlivedItsWorld() {
        return areAllGone() && table.counter(DEAD) + table.counter(CLOSED) >= worldSize;
    }

    /** Forgets the users that have closed the file or died. */
    void forgetTheDeparted() {
        long dead = table.counter(DEAD);
        if (dead > 0) {
            table.add(OPEN, -dead);
            table.add(DEAD, -dead);
        }
        long closed = table.counter(CLOSED);
        if (closed > 0) {
            table.add(CLOSED, -closed);
        }
    }

    void enter() {
        table.add(OPEN, 1);
        table.add(OPEN_WITH_LOCK, 1);
        if (table.counter(DEAD) > 0 && present() >= worldSize) {
            // A whole world is here at once, so nobody is late.
            forgetTheDeparted();
        }
    }

    /** Returns whether this was the last user, who removes the file. */
    boolean leave() {
        long closed = table.add(CLOSED, 1);
        long open = table.add(OPEN, -1);
        table.add(OPEN_WITH_LOCK, -1);
        return open == 0 && closed >= worldSize;
    }

    private long present() {
        return table.counter(OPEN) - table.counter(DEAD);
    }
}
