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

    /** A stream of the program's own, which stands still until it is released. */
    static final class HeldStream implements AutoCloseable {
        private static final FunctionDescriptor ON_SEMAPHORE = FunctionDescriptor.of(JAVA_INT, ADDRESS);

        final Context context;
        final long handle;

        private final MemorySegment semaphore = Arena.global().allocate(64, 8);

        HeldStream(Device device) {
            context = context(device);
            handle = context.newStream();
            call(LIBC, "sem_init", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT, JAVA_INT), semaphore, 0, 0);
            try (var _ = context.enter()) {
                var descriptor = FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS, ADDRESS);
                assertThat(driver("cuLaunchHostFunc", descriptor, handle, LIBC.findOrThrow("sem_wait"), semaphore))
                        .isEqualTo(0);
            }
        }

        void copy(Tensor from, Tensor to) {
            context.call(Driver.COPY, to.devicePointer(), from.devicePointer(), from.byteSize(), handle);
        }

        /** Lets the stream run. */
        @Override
        public void close() {
            call(LIBC, "sem_post", ON_SEMAPHORE, semaphore);
            context.call(Driver.STREAM_DESTROY, handle);
        }
    }
}
