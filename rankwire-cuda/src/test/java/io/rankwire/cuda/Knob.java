package io.rankwire.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;

/** The counters and switches of the doubles in this process, in the order of {@code double.h}. */
enum Knob {
    PINNED_BYTES,
    PAGEABLE_BYTES,
    DEVICE_TO_DEVICE_BYTES,
    ALLOCATED_BYTES,
    IPC_OPENS,
    IPC_MAPPINGS,
    NCCL_BYTES,
    NCCL_COLLECTIVES,
    /** Kernels that both sent and received. */
    NCCL_EXCHANGES,
    NCCL_COMMUNICATORS,
    /** Fails every call of the driver. */
    STICKY_ERROR,
    REFUSE_IPC,
    /** How many of the next kernels hang with an asynchronous error. */
    FAIL_NCCL_KERNELS,
    /** Holds kernels back while it is positive. Each that starts adds 1. */
    STALL_NCCL,
    /** Holds back the return from mapping while it is positive. Each mapping adds 1. */
    STALL_IPC,
    /** How many of the next kernels end having moved nothing, with an asynchronous error some time later. */
    LOSE_NCCL_SENDS,
    /** How many of the next communicators fail with a system error. */
    FAIL_NCCL_INITS,
    NCCL_INITS,
    /** Holds back the return from aborts while it is positive. */
    STALL_NCCL_ABORTS,
    REFUSE_EXPORT,
    /** The handle of a stream whose events cannot be queried, although it runs. */
    FAULTY_STREAM,
    /** The handle of a stream that is being captured into a graph. */
    CAPTURING_STREAM,
    /** The version that NCCL gives, if not its usual one. */
    NCCL_VERSION_CODE_SHOWN;

    @SuppressWarnings({"restricted", "EnumOrdinal"})
    private MemorySegment cell() {
        var pointer = (MemorySegment) Native.driver("doubleValue", FunctionDescriptor.of(ADDRESS, JAVA_INT), ordinal());
        return pointer.reinterpret(Long.BYTES);
    }

    long get() {
        return cell().get(JAVA_LONG, 0);
    }

    void set(long value) {
        cell().set(JAVA_LONG, 0, value);
    }

    /** Returns by how much an action raises a counter. */
    long during(Runnable action) {
        long before = get();
        action.run();
        return get() - before;
    }

    void whileSet(Runnable action) {
        set(1);
        try {
            action.run();
        } finally {
            set(0);
        }
    }
}
