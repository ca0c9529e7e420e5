package io.rankwire.cuda.memory;

import io.rankwire.cuda.binding.Driver;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * A GPU's primary context, which NCCL and other CUDA libraries share. It is current only during each call, so any thread
 * can make one and the program's own context is left alone.
 */
public final class Context {
    private static final MemorySegment IGNORED = Arena.global().allocate(ValueLayout.JAVA_LONG);

    /** A time for which the context is current. The thread must not park in it, unless it is a platform thread. */
    public interface Scope extends AutoCloseable {
        @Override
        void close();
    }

    /** A point in a stream. For one thread at a time. */
    public final class Event {
        private final long handle;

        private Event(long handle) {
            this.handle = handle;
        }

        public boolean hasPassed() {
            int result = attempt(Driver.EVENT_QUERY, handle);
            if (result == Driver.CUDA_ERROR_NOT_READY) {
                return false;
            }
            Driver.EVENT_QUERY.check(result);
            return true;
        }

        public void await() {
            call(Driver.EVENT_SYNCHRONIZE, handle);
        }

        public void release() {
            idleEvents.add(this);
        }
    }

    private final long handle;
    private final Queue<Event> idleEvents = new ConcurrentLinkedQueue<>();

    Context(int device) {
        handle = Driver.CONTEXT_RETAIN.get(device);
    }

    public Scope enter() {
        Driver.CONTEXT_PUSH.call(handle);
        return () -> Driver.CONTEXT_POP.attempt(IGNORED);
    }

    public int attempt(Driver function, Object... arguments) {
        try (var _ = enter()) {
            return function.attempt(arguments);
        }
    }

    public void call(Driver function, Object... arguments) {
        function.check(attempt(function, arguments));
    }

    public long get(Driver function, Object... arguments) {
        try (var _ = enter()) {
            return function.get(arguments);
        }
    }

    /** Returns a stream that does not wait for the default one. */
    public long newStream() {
        return get(Driver.STREAM_CREATE, Driver.CU_STREAM_NON_BLOCKING);
    }

    /** Marks the end of what is on a stream now. */
    public Event record(long stream) {
        Event idle = idleEvents.poll();
        Event event = idle != null ? idle : new Event(get(Driver.EVENT_CREATE, Driver.CU_EVENT_DISABLE_TIMING));
        try {
            call(Driver.EVENT_RECORD, event.handle, stream);
            return event;
        } catch (RuntimeException e) {
            event.release();
            throw e;
        }
    }
}
