package io.rankwire;

import io.rankwire.internal.backend.Backends;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.runtime.Embedder;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Where a program starts.
 *
 * {@snippet :
 * try (ProcessGroup world = Rankwire.init()) {
 *     Tensor t = Tensor.full(DType.FLOAT32, world.rank(), 4);
 *     world.allReduce(t, ReduceOp.SUM);
 * }
 * }
 */
public final class Rankwire {
    private Rankwire() {}

    /**
     * Joins the world that the environment describes, as {@code rankwire run} and {@code torchrun} set it up. Without such
     * an environment, it returns a world of one rank.
     */
    public static ProcessGroup init() {
        return init(Options.builder().build());
    }

    /**
     * Joins a world, and returns once all its ranks have. They may start in any order. One JVM may hold many worlds.
     * A process that comes to a running job returns once that calls {@link ProcessGroup#repair} or {@link ProcessGroup#grow}.
     *
     * @throws IllegalArgumentException if an option or a variable is malformed or missing
     * @throws WaitTimeoutException if ranks are still missing at the timeout; the message names them
     * @throws RankwireException if the ranks disagree, the address is in use, or another process holds this rank
     */
    public static ProcessGroup init(Options options) {
        return Exceptions.get(() -> new Group(Backends.join(settings(options))));
    }

    /**
     * Runs a world whose ranks are threads of this JVM, and returns when all have finished. The first failure aborts the
     * other ranks and is thrown: as it is if unchecked, and otherwise as the cause of a {@link RankwireException}. An
     * {@link AssertionError} becomes the cause of one whose message starts with the rank.
     */
    public static void runLocal(int ranks, RankProgram program) {
        runLocal(ranks, Options.builder().build(), program);
    }

    /** Runs a world of threads with options. Those that say where and how processes meet have no effect. */
    public static void runLocal(int ranks, Options options, RankProgram program) {
        Arguments.present(program, "the program");
        new LocalJob(Exceptions.get(() -> Backends.local(ranks, settings(options))), program).run();
    }

    /** Like {@link #runLocal(int, RankProgram)}, and returns what each rank returned, in rank order. */
    public static <T extends @Nullable Object> List<T> callLocal(int ranks, RankFunction<T> function) {
        return callLocal(ranks, Options.builder().build(), function);
    }

    /** Like {@link #runLocal(int, Options, RankProgram)}, and returns what each rank returned, in rank order. */
    public static <T extends @Nullable Object> List<T> callLocal(int ranks, Options options, RankFunction<T> function) {
        Arguments.present(function, "the function");
        Map<Integer, T> results = Collections.synchronizedMap(new TreeMap<>());
        runLocal(ranks, options, world -> results.put(world.rank(), function.call(world)));
        return results.values().stream().toList();
    }

    private static Settings settings(Options options) {
        return new Settings(
                Arguments.present(options, "the options").values,
                Embedder.HOST.isBound() ? Embedder.HOST.get().environment() : System.getenv());
    }
}
