package io.rankwire.testing;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;

/** The warnings that Rankwire logs in this JVM. Local ranks share them, so a test looks for a tag of its own. */
public final class Warnings {
    private static final Logger LOGGER = Logger.getLogger("io.rankwire");
    private static final List<String> LOGGED = new CopyOnWriteArrayList<>();

    static {
        // Many scenarios provoke warnings. A worker's are shown only if it fails, but the test JVM's would fill the
        // log.
        LOGGER.setUseParentHandlers(System.getProperty(Scratch.PROPERTY) != null);
        LOGGER.addHandler(new Handler() {
            @Override
            public void publish(LogRecord entry) {
                if (entry.getLevel().intValue() >= Level.WARNING.intValue()) {
                    LOGGED.add(new SimpleFormatter().formatMessage(entry));
                }
            }

            @Override
            public void flush() {}

            @Override
            public void close() {}
        });
    }

    private final int first = LOGGED.size();

    private Warnings() {}

    public static Warnings fromNow() {
        return new Warnings();
    }

    public List<String> containing(String text) {
        return LOGGED.stream().skip(first).filter(w -> w.contains(text)).toList();
    }
}
