package io.rankwire.internal.runtime;

import io.rankwire.internal.diagnose.PlatformThreads;
import io.rankwire.internal.diagnose.VirtualThreads;
import io.rankwire.internal.progress.Wait;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A thread of {@code runLocal}, with the threads that it starts and the common pool's. The job closes its world. */
final class ThreadEmbedder extends JavaEmbedder {
    private volatile @Nullable ThreadGroup started;
    private volatile long firstId;

    @Override
    public void adopt(World world) {
        firstId = Thread.currentThread().threadId();
        started = Thread.currentThread().getThreadGroup();
        watch(VirtualThreads.startedAfter(Thread.currentThread(), Wait.class));
    }

    @Override
    public boolean spansProcess() {
        return false;
    }

    @Override
    boolean mayAct(Thread thread) {
        ThreadGroup own = started;
        return own != null
                && (PlatformThreads.isInCommonPool(thread)
                        || own.parentOf(thread.getThreadGroup())
                        || (thread.threadId() > firstId
                                && PlatformThreads.descendsFromAVirtualThread(thread)
                                && !(LockSupport.getBlocker(thread) instanceof Wait)));
    }
}
