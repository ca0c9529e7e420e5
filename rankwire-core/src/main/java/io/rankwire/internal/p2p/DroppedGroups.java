package io.rankwire.internal.p2p;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.ArrayDeque;

/** Finds the subgroups that the program has dropped without closing them, and closes each once nothing is pending in it. */
final class DroppedGroups {
    private static final class Handle extends PhantomReference<Object> {
        final Communicator group;

        Handle(Object referent, Communicator group, ReferenceQueue<Object> queue) {
            super(referent, queue);
            this.group = group;
        }
    }

    private final ReferenceQueue<Object> unreachable = new ReferenceQueue<>();
    /** Those that were busy at the last look. */
    private final ArrayDeque<Communicator> busy = new ArrayDeque<>(0);

    void watch(Object handle, Communicator group) {
        group.context.handle = new Handle(handle, group, unreachable);
        closeNewlyDropped();
    }

    /** Looks at all of them. */
    void closeIdle() {
        for (int left = busy.size(); left > 0; left--) {
            closeIfIdle(busy.removeFirst());
        }
        closeNewlyDropped();
    }

    private void closeNewlyDropped() {
        while (unreachable.poll() instanceof Handle handle) {
            closeIfIdle(handle.group);
        }
    }

    private void closeIfIdle(Communicator group) {
        if (group.posted.isEmpty() && group.listener().isIdle()) {
            group.engine.groups.close(group, "no longer holds " + group.label() + ", so it was closed");
        } else {
            busy.addLast(group);
        }
    }
}
