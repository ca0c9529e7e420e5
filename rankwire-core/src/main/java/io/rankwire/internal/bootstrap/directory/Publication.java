package io.rankwire.internal.bootstrap.directory;

import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.error.Failure;
import java.util.Arrays;

/** Keeps rank 0's entry in the store while the ranks gather. */
public final class Publication {
    private static final byte[] NONE = {};

    private final Directory directory;
    private final Member self;
    private final Runnable onProbed;
    private byte[] published = NONE;
    private long editions;

    /** The action runs whenever a rank with another token has probed the entry. */
    public Publication(Directory directory, Member self, Runnable onProbed) {
        this.directory = directory;
        this.self = self;
        this.onProbed = onProbed;
    }

    /** Publishes a fresh entry in place of the expected one, and returns false if that has changed meanwhile. */
    public boolean replace(byte[] expected) {
        byte[] fresh = directory.sign(self, editions++);
        boolean replaced = directory.replace(expected, fresh);
        if (replaced) {
            published = fresh;
        }
        return replaced;
    }

    /** Answers the {@linkplain EntryProbe probes} of ranks with another token, and puts the entry back if it has been overwritten. */
    public void maintain() {
        try {
            byte[] entry = directory.entry();
            if (!Arrays.equals(entry, published)) {
                if (directory
                        .verify(entry)
                        .filter(named -> named.identity() == self.identity())
                        .isEmpty()) {
                    replace(entry);
                }
            } else if (directory.isProbed(published)) {
                onProbed.run();
                replace(published);
            }
        } catch (Failure.Interrupted e) {
            throw e;
        } catch (Failure storeLost) {
            // The ranks that have read the entry can still call.
        }
    }

    /** Empties the entry if it is still this rank's. Whoever finds one that is left cannot tell from afar that it is old. */
    public void withdraw() {
        try {
            directory.replace(published, NONE);
        } catch (Failure storeLost) {
            // Then nobody can read it either.
        }
    }
}
