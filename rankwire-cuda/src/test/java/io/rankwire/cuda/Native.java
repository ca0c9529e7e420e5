package io.rankwire.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.rankwire.Device;
import io.rankwire.Tensor;
import io.rankwire.cuda.binding.Driver;
import io.rankwire.cuda.memory.Context;
import io.rankwire.cuda.memory.CudaGpu;
import io.rankwire.internal.device.DeviceProvider;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.concurrent.atomic.AtomicInteger;

/** Calls of the C library and of the driver that only tests make. */
@SuppressWarnings("restricted")
final class Native {
    private static final SymbolLookup LIBC = Linker.nativeLinker().defaultLookup();

    private Native() {}

    static Object driver(String name, FunctionDescriptor descriptor, Object... arguments) {
        return call(SymbolLookup.libraryLookup("libcuda.so.1", Arena.global()), name, descriptor, arguments);
    }

    private static Object call(SymbolLookup library, String name, FunctionDescriptor descriptor, Object... arguments) {
        try {
            return Linker.nativeLinker()
                    .downcallHandle(library.findOrThrow(name), descriptor)
                    .invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static void setenv(String name, String value) {
        try (Arena arena = Arena.ofConfined()) {
            var descriptor = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT);
            call(LIBC, "setenv", descriptor, arena.allocateFrom(name), arena.allocateFrom(value), 1);
        }
    }

    static Context context(Device device) {
        return ((CudaGpu) DeviceProvider.find().open(device.index())).context;
    }

    /** Returns memory without an IPC handle, like that of PyTorch's expandable segments. */
    static long allocateAsync(Device device, long bytes) {
        Context context = context(device);
        try (var _ = context.enter();
                Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(JAVA_LONG);
            var descriptor = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, JAVA_LONG);
            assertThat(driver("cuMemAllocAsync", descriptor, address, bytes, 0L))
                    .isEqualTo(0);
            context.call(Driver.STREAM_SYNCHRONIZE, 0L);
            return address.get(JAVA_LONG, 0);
        }
    }

    /**
     * A stream of the program's own, which stands still until it is released. It waits for a word of pinned memory: a host
     * function that blocks would do too, but the driver may run those of all streams in turn.
     */
    static final class HeldStream implements AutoCloseable {
        private static final int CU_STREAM_WAIT_VALUE_EQ = 1;
        private static final int WORDS = 1024;
        private static final AtomicInteger TAKEN = new AtomicInteger();

        /** Pinned once, before any stream is held, since pinning may wait for the whole device. */
        private static MemorySegment words;

        final Context context;
        final long handle;

        private final MemorySegment released;

        HeldStream(Device device) {
            context = context(device);
            released = takeWord(context);
            handle = context.newStream();
            try (var _ = context.enter()) {
                var descriptor = FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_INT);
                assertThat(driver("cuStreamWaitValue32_v2", descriptor, handle, released, 1, CU_STREAM_WAIT_VALUE_EQ))
                        .isEqualTo(0);
            }
        }

        private static synchronized MemorySegment takeWord(Context context) {
            if (words == null) {
                long bytes = (long) WORDS * Integer.BYTES;
                long address = context.get(Driver.ALLOCATE_PINNED, bytes, Driver.CU_MEMHOSTALLOC_PORTABLE);
                words = MemorySegment.ofAddress(address).reinterpret(bytes).fill((byte) 0);
            }
            return words.asSlice((long) TAKEN.getAndIncrement() * Integer.BYTES, Integer.BYTES);
        }

        void copy(Tensor from, Tensor to) {
            context.call(Driver.COPY, to.devicePointer(), from.devicePointer(), from.byteSize(), handle);
        }

        /** Lets the stream run. */
        @Override
        public void close() {
            JAVA_INT.varHandle().setVolatile(released, 0L, 1);
            context.call(Driver.STREAM_DESTROY, handle);
        }
    }
}
