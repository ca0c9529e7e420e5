package io.rankwire.internal.kernel;

import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** Picks the kernel. The vector one is loaded at the first large reduction, since that takes a while. */
public final class Kernels {
    static final Kernel SCALAR = new ScalarKernel();

    private static final class Best {
        static final Kernel KERNEL = vectorObstacle().isEmpty() ? new VectorKernel() : SCALAR;
    }

    private Kernels() {}

    /** Returns why reductions use plain loops in this JVM, if they do. */
    @SuppressWarnings("restricted")
    public static Optional<String> vectorObstacle() {
        Optional<Module> vector = ModuleLayer.boot().findModule("jdk.incubator.vector");
        vector.ifPresent(Kernels.class.getModule()::addReads);
        if (vector.isEmpty()) {
            return Optional.of("the Vector API is absent; start java with --add-modules=jdk.incubator.vector");
        }
        try {
            MemorySegment.NULL.reinterpret(1);
            return Optional.empty();
        } catch (IllegalCallerException e) {
            return Optional.of("native access is denied; start java with --enable-native-access=ALL-UNNAMED");
        }
    }

    static Kernel best() {
        return Best.KERNEL;
    }
}
