package io.rankwire.internal.bootstrap.startup;

import io.rankwire.internal.diagnose.Warnings;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Things to close, last first, each once. */
public final class Resources implements AutoCloseable {
    private final Deque<AutoCloseable> open = new ConcurrentLinkedDeque<>();

    /** Starts with nothing to close. */
    public Resources() {}

    public <T extends AutoCloseable> T add(T resource) {
        open.addFirst(resource);
        return resource;
    }

    @Override
    public void close() {
        for (AutoCloseable resource = open.pollFirst(); resource != null; resource = open.pollFirst()) {
            try {
                resource.close();
            } catch (Exception e) {
                Warnings.log("could not release " + resource + ": " + e);
            }
        }
    }
}
