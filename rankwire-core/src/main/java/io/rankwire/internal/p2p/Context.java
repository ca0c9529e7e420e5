package io.rankwire.internal.p2p;

import java.lang.ref.Reference;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What peers have said about a group, which may be before this rank makes it. */
final class Context {
    final long id;
    final GroupListener listener;
    /** The world ranks that have closed this group. */
    final BitSet leavers = new BitSet(0);
    /** How those left that did not simply close it. */
    final Map<Integer, String> partings = new HashMap<>(0);

    @Nullable
    Communicator group;

    /** Kept here, since a reference that is itself unreachable reports nothing. */
    @Nullable
    Reference<Object> handle;

    Context(long id, GroupListener listener) {
        this.id = id;
        this.listener = listener;
    }
}
