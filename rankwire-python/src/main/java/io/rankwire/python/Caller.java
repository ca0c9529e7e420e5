package io.rankwire.python;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.VarHandle;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;

/** A Python thread that calls Java, and the way back into it. Only that thread uses it, apart from its public facts. */
final class Caller {
    /** How often a thread that waits lets Python handle its signals. */
    static final long LOOK_NANOS = 50_000_000;

    private static final ThreadLocal<Caller> CURRENT = ThreadLocal.withInitial(Caller::new);
    private static final Map<Thread, Caller> ATTACHED = Collections.synchronizedMap(new WeakHashMap<>());

    /** Linked at the first long wait, as that takes a while. */
    private static final class Callback {
        @SuppressWarnings("restricted")
        static final MethodHandle CALL =
                Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(ValueLayout.JAVA_LONG));
    }

    /** What its last call has to say besides a number. */
    String text = "";

    private volatile long pythonId;
    private String site = "";
    private long callback;
    private volatile boolean isInPython;
    private volatile long askedNanos;
    private boolean isSignalled;

    static Caller current() {
        return CURRENT.get();
    }

    static Optional<Caller> of(Thread thread) {
        return Optional.ofNullable(ATTACHED.get(thread));
    }

    /** The callback gives the address of a text, as {@code _threads.py} describes it. */
    long attach(long pythonId, long callback, String name) {
        this.pythonId = pythonId;
        this.callback = callback;
        Thread.currentThread().setName(name);
        ATTACHED.put(Thread.currentThread(), this);
        return 0;
    }

    long pythonId() {
        return pythonId;
    }

    /** Returns the file and line of its present call, if Python has been asked during that. */
    String site() {
        VarHandle.acquireFence();
        return site;
    }

    /** Returns whether it has been in Python for longer than it takes to answer, and so is running a signal handler. */
    boolean isBusy() {
        return isInPython && System.nanoTime() - askedNanos > 2 * LOOK_NANOS;
    }

    boolean isSignalled() {
        return isSignalled;
    }

    void begin() {
        site = "";
    }

    /**
     * Lets Python run its signal handlers, and interrupts this thread if one raises an exception.
     *
     * @return what else in the program might act, or nothing if this call is from such a handler or this thread is
     *     not Python's
     */
    Optional<List<String>> askPython() {
        if (isInPython || callback == 0) {
            return Optional.empty();
        }
        askedNanos = System.nanoTime();
        isInPython = true;
        long address;
        try {
            address = (long) Callback.CALL.invokeExact(MemorySegment.ofAddress(callback));
        } catch (Throwable e) {
            throw new IllegalStateException("could not call Python: " + e, e);
        } finally {
            isInPython = false;
        }
        if (address == 0) {
            isSignalled = true;
            Thread.currentThread().interrupt();
            return Optional.empty();
        }
        List<String> lines = Arguments.MEMORY.getString(address).lines().toList();
        site = lines.getFirst();
        VarHandle.releaseFence();
        return Optional.of(lines.subList(1, lines.size()));
    }

    /** Returns whether a signal handler has raised an exception during this call, and not during one around it. */
    boolean takeSignal() {
        if (!isSignalled || isInPython) {
            return false;
        }
        isSignalled = false;
        Thread.interrupted();
        return true;
    }
}
