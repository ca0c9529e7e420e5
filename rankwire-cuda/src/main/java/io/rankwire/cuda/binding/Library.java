package io.rankwire.cuda.binding;

import io.rankwire.internal.error.Failure;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A shared library, which the system's loader finds when it is first needed. */
@SuppressWarnings("restricted")
final class Library {
    private static final MethodType SPREAD = MethodType.methodType(Object.class, Object[].class);

    private final String file;
    private final String remedy;
    private final List<Function> functions;

    @SuppressWarnings("VolatileArrayField")
    private volatile MethodHandle @Nullable [] handles;

    Library(String file, String remedy, List<Function> functions) {
        this.file = file;
        this.remedy = remedy;
        this.functions = functions;
    }

    private synchronized MethodHandle[] link() {
        MethodHandle[] linked = handles;
        if (linked == null) {
            SymbolLookup symbols = open();
            linked = functions.stream().map(function -> link(symbols, function)).toArray(MethodHandle[]::new);
            handles = linked;
        }
        return linked;
    }

    private SymbolLookup open() {
        try {
            return SymbolLookup.libraryLookup(file, Arena.global());
        } catch (IllegalArgumentException e) {
            throw new Failure(
                    "cannot load " + file + "; " + remedy + ", or add the folder that holds it to LD_LIBRARY_PATH", e);
        } catch (IllegalCallerException e) {
            throw new Failure(
                    "cannot load " + file + " without native access; start the JVM with --enable-native-access="
                            + (Library.class.getModule().isNamed() ? "io.rankwire.cuda" : "ALL-UNNAMED"),
                    e);
        }
    }

    private MethodHandle link(SymbolLookup symbols, Function function) {
        MemorySegment symbol = symbols.find(function.name())
                .orElseThrow(() -> new Failure(file + " is too old, as it lacks " + function.name() + "; " + remedy));
        return Linker.nativeLinker()
                .downcallHandle(symbol, function.descriptor())
                .asSpreader(Object[].class, function.parameters().size())
                .asType(SPREAD);
    }

    /** Calls the function with this index. Boxing the arguments costs little beside what these functions take. */
    Object call(int index, Object[] arguments) {
        MethodHandle[] linked = handles;
        try {
            return (Object) (linked != null ? linked : link())[index].invokeExact(arguments);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** Reads a C string that the library owns. */
    static String text(MemorySegment pointer) {
        return pointer.address() == 0
                ? ""
                : pointer.reinterpret(Integer.MAX_VALUE).getString(0);
    }
}
