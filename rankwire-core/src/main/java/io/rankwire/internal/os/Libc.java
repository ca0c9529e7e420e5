package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Calls into the C library of 64-bit Linux. Every user has a fallback for where {@link #obstacle} is not empty.
 *
 * <p>All functions go through one handle of six 64-bit arguments. On these processors integers and pointers travel in
 * registers, variadic or not, and a callee ignores those it does not declare; linking each signature apart would cost
 * tens of milliseconds at start-up.
 */
@SuppressWarnings("restricted")
final class Libc {
    static final int O_RDWR = 2;
    static final int O_CLOEXEC = 0x80000;
    static final int PROT_READ_WRITE = 3;
    private static final int EINTR = 4;
    private static final int ARGUMENTS = 6;

    private static final @Nullable MethodHandle CALL;
    private static final @Nullable String OBSTACLE;

    static {
        MethodHandle call = null;
        String obstacle = null;
        String system = System.getProperty("os.name", "");
        String processor = System.getProperty("os.arch", "");
        if (system.equals("Linux") && Set.of("amd64", "aarch64").contains(processor)) {
            try {
                var signature = FunctionDescriptor.of(
                        JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
                call = Linker.nativeLinker().downcallHandle(signature, Linker.Option.captureCallState("errno"));
            } catch (IllegalCallerException | UnsupportedOperationException e) {
                obstacle = "native access is denied; start java with --enable-native-access=ALL-UNNAMED"
                        + " (=io.rankwire on the module path)";
            }
        } else {
            obstacle = "it needs Linux on x86-64 or AArch64, and this is " + system + " on " + processor;
        }
        CALL = call;
        OBSTACLE = obstacle;
    }

    private Libc() {}

    /** A call that returned -1. */
    static final class Failure extends IOException {
        private static final long serialVersionUID = 1L;

        final int errno;

        Failure(String function, int errno) {
            super(function + " failed: " + describe(errno));
            this.errno = errno;
        }
    }

    /** Returns why the C library cannot be called, if it cannot. */
    static Optional<String> obstacle() {
        return Optional.ofNullable(OBSTACLE);
    }

    /** Calls a function that returns an {@code int}, again if a signal interrupts it. */
    static int callInt(String function, long... arguments) throws IOException {
        return (int) call(function, true, arguments);
    }

    /** Calls a function that returns a {@code long} or a pointer, again if a signal interrupts it. */
    static long callLong(String function, long... arguments) throws IOException {
        return call(function, false, arguments);
    }

    private static long call(String name, boolean returnsInt, long... arguments) throws IOException {
        if (CALL == null) {
            throw new IOException(OBSTACLE);
        }
        MemorySegment function = Linker.nativeLinker()
                .defaultLookup()
                .find(name)
                .orElseThrow(() -> new IOException("the C library has no " + name));
        long[] a = Arrays.copyOf(arguments, ARGUMENTS);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            while (true) {
                long result;
                try {
                    result = (long) CALL.invokeExact(function, state, a[0], a[1], a[2], a[3], a[4], a[5]);
                } catch (Throwable thrown) {
                    throw new IOException("could not call " + name, thrown);
                }
                if ((returnsInt ? (int) result : result) != -1) {
                    return result;
                }
                int errno = state.get(JAVA_INT, 0);
                if (errno != EINTR) {
                    throw new Failure(name, errno);
                }
            }
        }
    }

    private static String describe(int errno) {
        try {
            return MemorySegment.ofAddress(callLong("strerror", errno))
                    .reinterpret(Integer.MAX_VALUE)
                    .getString(0);
        } catch (IOException e) {
            return "errno " + errno;
        }
    }
}
