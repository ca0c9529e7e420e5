package io.rankwire.testing;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;

/**
 * A latch that a test makes and its scenario captures. It works across processes and outside Rankwire, so it orders
 * ranks without driving their transfers, after a close too. A rank that waits for one counts as running.
 */
public final class Cue implements Serializable {
    private static final long serialVersionUID = 1L;

    private final File file = Scratch.newFile().toFile();
    private final int count;

    public Cue() {
        this(1);
    }

    /** Makes a cue that must be given {@code count} times. */
    public Cue(int count) {
        this.count = count;
    }

    public void give() {
        try (FileOutputStream out = new FileOutputStream(file, true)) {
            out.write(0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public boolean isGiven() {
        return file.length() >= count;
    }

    public void await() {
        Poll.until("a cue", this::isGiven);
    }
}
