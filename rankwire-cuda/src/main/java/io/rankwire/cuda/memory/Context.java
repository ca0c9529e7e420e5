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
        private long stream;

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

        /** For a stream of copies, where it is short. Even if it throws, those before the event are not running any more. */
        public void await() {
            int result = attempt(Driver.EVENT_SYNCHRONIZE, handle);
            if (result != Driver.CUDA_SUCCESS) {
                drain();
                Driver.EVENT_SYNCHRONIZE.check(result);
            }
        }

        /** Waits for its whole stream, as an event's error does not show that the work before it has stopped. */
        public void drain() {
            attempt(Driver.STREAM_SYNCHRONIZE, stream);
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

    /** Frees memory. In its usual mode, this thread would spoil a CUDA graph that another is capturing. */
    void free(long address) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment mode = arena.allocateFrom(ValueLayout.JAVA_INT, Driver.CU_STREAM_CAPTURE_MODE_RELAXED);
            attempt(Driver.EXCHANGE_CAPTURE_MODE, mode);
            attempt(Driver.FREE, address);
            attempt(Driver.EXCHANGE_CAPTURE_MODE, mode);
        }
    }

    /** Returns a stream that does not wait for the default one. */
    public long newStream() {
        return get(Driver.STREAM_CREATE, Driver.CU_STREAM_NON_BLOCKING);
    }

    boolean isCapturing(long stream) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(ValueLayout.JAVA_INT);
            call(Driver.STREAM_IS_CAPTURING, stream, status);
            return status.get(ValueLayout.JAVA_INT, 0) != Driver.CU_STREAM_CAPTURE_STATUS_NONE;
        }
    }

    /** Marks the end of what is on a stream now. */
    public Event record(long stream) {
        Event idle = idleEvents.poll();
        Event event = idle != null ? idle : new Event(get(Driver.EVENT_CREATE, Driver.CU_EVENT_DISABLE_TIMING));
        try {
            call(Driver.EVENT_RECORD, event.handle, stream);
            event.stream = stream;
            return event;
        } catch (RuntimeException e) {
            event.release();
            throw e;
        }
    }
}
