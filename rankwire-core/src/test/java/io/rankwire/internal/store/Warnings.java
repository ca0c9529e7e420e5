package io.rankwire.internal.store;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Logger;

/** Collects what the stores log, and keeps it off the console, until closed. */
final class Warnings implements AutoCloseable {
    private final Logger logger = Logger.getLogger("io.rankwire.store");
    final List<String> messages = new CopyOnWriteArrayList<>();

    Warnings() {
        logger.setFilter(entry -> !messages.add(entry.getMessage()));
    }

    @Override
    public void close() {
        logger.setFilter(null);
    }
}
