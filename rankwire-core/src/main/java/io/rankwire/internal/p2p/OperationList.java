package io.rankwire.internal.p2p;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operations in the order they were added. They are their own nodes, so any can leave in constant time. */
public final class OperationList<T extends Operation> {
    private @Nullable Operation newest;

    public boolean isEmpty() {
        return newest == null;
    }

    public void add(T added) {
        Operation operation = added;
        operation.older = newest;
        if (newest != null) {
            newest.newer = operation;
        }
        newest = operation;
    }

    /** Does nothing for one that is in no list. */
    @SuppressWarnings("ReferenceEquality")
    public void remove(T removed) {
        Operation operation = removed;
        if (operation.newer != null) {
            operation.newer.older = operation.older;
        } else if (operation == newest) {
            newest = operation.older;
        }
        if (operation.older != null) {
            operation.older.newer = operation.newer;
        }
        operation.older = null;
        operation.newer = null;
    }

    /** Returns a copy, which stays as it is while they end. */
    @SuppressWarnings("unchecked")
    public List<T> toList() {
        List<T> all = new ArrayList<>();
        for (Operation operation = newest; operation != null; operation = operation.older) {
            all.add((T) operation);
        }
        return all.reversed();
    }
}
