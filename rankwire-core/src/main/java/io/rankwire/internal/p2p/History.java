package io.rankwire.internal.p2p;

import io.rankwire.internal.type.Datatype;
import java.util.ArrayList;
import java.util.List;

/** The last operations that a rank finished, kept as numbers so that noting one costs a few stores. */
@SuppressWarnings("EnumOrdinal")
public final class History {
    private static final int LENGTH = 8;
    private static final int WORDS = 3;

    enum Kind {
        SEND,
        RECEIVE,
        COLLECTIVE
    }

    private final long[] words = new long[LENGTH * WORDS];
    private final String[] collectives = new String[LENGTH];
    private long added;

    void add(Kind kind, int worldRank, int tag, Datatype dtype, long bytes) {
        int at = (int) (added++ & (LENGTH - 1)) * WORDS;
        words[at] = (long) worldRank << 32 | tag;
        words[at + 1] = bytes;
        words[at + 2] = (long) kind.ordinal() << 8 | dtype.ordinal();
    }

    public void addCollective(String name, Datatype dtype, long bytes) {
        collectives[(int) (added & (LENGTH - 1))] = name;
        add(Kind.COLLECTIVE, 0, 0, dtype, bytes);
    }

    public List<String> describe() {
        List<String> lines = new ArrayList<>();
        for (long n = Math.max(0, added - LENGTH); n < added; n++) {
            int index = (int) (n & (LENGTH - 1));
            long address = words[index * WORDS];
            long bytes = words[index * WORDS + 1];
            int codes = (int) words[index * WORDS + 2];
            Datatype dtype = Datatype.values()[codes & 0xFF];
            String tensor = dtype + "[" + bytes / dtype.byteSize() + "]";
            String rest = (address >> 32) + ", tag=" + (int) address + ")";
            lines.add(
                    switch (Kind.values()[codes >> 8]) {
                        case SEND -> "send(" + tensor + ", dst=" + rest;
                        case RECEIVE -> "recv(" + tensor + ", src=" + rest;
                        case COLLECTIVE -> collectives[index] + "(" + (bytes == 0 ? "" : tensor) + ")";
                    });
        }
        return lines;
    }
}
