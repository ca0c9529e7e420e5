package io.rankwire.internal.p2p;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Counts things for a warning, and keeps the first few as examples. */
final class Tally {
    private static final int EXAMPLES = 4;

    private final List<String> examples = new ArrayList<>();
    private long count;

    void add(Supplier<String> description) {
        if (count++ < EXAMPLES) {
            examples.add(description.get());
        }
    }

    long count() {
        return count;
    }

    /** Returns the examples, and starts again. */
    String drain() {
        String text = String.join("; ", examples) + (count > EXAMPLES ? "; and " + (count - EXAMPLES) + " more" : "");
        examples.clear();
        count = 0;
        return text;
    }
}
