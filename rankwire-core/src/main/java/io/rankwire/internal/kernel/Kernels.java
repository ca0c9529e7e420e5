package io.rankwire.internal.kernel;

import java.util.Optional;

/** Picks the kernel. The vector one is loaded at the first large reduction, since that takes a while. */
public final class Kernels {
    static final Kernel SCALAR = new ScalarKernel();

    /** Below this, a vector's set-up costs more than it saves. */
    private static final long MIN_VECTOR_BYTES = 128;

    private static final class Best {
        static final Kernel KERNEL = vectorObstacle().isEmpty() ? new VectorKernel() : SCALAR;
    }

    private Kernels() {}

    /** Returns why reductions use plain loops in this JVM, if they do. */
    public static Optional<String> vectorObstacle() {
        Optional<Module> vector = ModuleLayer.boot().findModule("jdk.incubator.vector");
        vector.ifPresent(Kernels.class.getModule()::addReads);
        return vector.isPresent()
                ? Optional.empty()
                : Optional.of("the Vector API is absent; start java with --add-modules=jdk.incubator.vector");
    }

    static Kernel forSize(long bytes) {
        return bytes < MIN_VECTOR_BYTES ? SCALAR : Best.KERNEL;
    }
}
