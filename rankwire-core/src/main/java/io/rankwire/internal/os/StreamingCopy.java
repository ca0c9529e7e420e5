package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.HexFormat;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies from a Java array with stores that pass the cache. Java has no such store, and the C library uses them only for
 * copies that are far longer, so the loop is a few instructions of the x86-64 baseline in a page of their own.
 *
 * <p>Loading this class links it, which takes milliseconds. No collection can start during a copy.
 */
@SuppressWarnings("restricted")
public final class StreamingCopy {
    /** The target's address and the number of bytes are multiples of this. */
    public static final int GRAIN_BYTES = 16;

    /** The arguments come in rdi, rsi, rdx, rcx and r8. The fence puts the stores before all later ones. */
    private static final String CODE = "f30f1efa" // endbr64
            + "4801f7" // add rdi, rsi
            + "4801ca" // add rdx, rcx
            + "f30f6f02" // next: movdqu xmm0, [rdx]
            + "660fe707" // movntdq [rdi], xmm0
            + "4883c210" // add rdx, 16
            + "4883c710" // add rdi, 16
            + "4983e810" // sub r8, 16
            + "77ea" // ja next
            + "0faef8" // sfence
            + "c3"; // ret

    private static final int PROT_READ_EXEC = 5;
    private static final int MAP_PRIVATE_ANONYMOUS = 0x22;

    private static final @Nullable MethodHandle LOOP = link();

    private StreamingCopy() {}

    private static @Nullable MethodHandle link() {
        if (!"amd64".equals(System.getProperty("os.arch"))) {
            return null;
        }
        byte[] code = HexFormat.of().parseHex(CODE);
        try {
            long page = Libc.callLong("mmap", 0, code.length, Libc.PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
            MemorySegment loop = MemorySegment.ofAddress(page).reinterpret(code.length);
            loop.copyFrom(MemorySegment.ofArray(code));
            Libc.callInt("mprotect", page, code.length, PROT_READ_EXEC);
            var signature = FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG, JAVA_LONG);
            return Linker.nativeLinker().downcallHandle(loop, signature, Linker.Option.critical(true));
        } catch (IOException refused) {
            return null;
        }
    }

    /** Returns false on other processors and systems, without native access, and if the page may not be executed. */
    public static boolean isAvailable() {
        return LOOP != null;
    }

    /** A fault would end the process, so the target is native memory of the library's own. */
    public static void copy(MemorySegment array, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        Objects.checkFromIndexSize(fromOffset, bytes, array.byteSize());
        Objects.checkFromIndexSize(toOffset, bytes, to.byteSize());
        boolean aligned = ((to.address() + toOffset) | bytes) % GRAIN_BYTES == 0;
        if (array.isNative() || !to.isNative() || to.isReadOnly() || bytes == 0 || !aligned) {
            throw new IllegalArgumentException(
                    "cannot stream " + bytes + " bytes of " + array + " to " + to + " at " + toOffset);
        }
        try {
            Objects.requireNonNull(LOOP).invokeExact(to, toOffset, array, fromOffset, bytes);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
