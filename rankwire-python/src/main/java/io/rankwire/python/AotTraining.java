package io.rankwire.python;

import io.rankwire.DType;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The job from which the wheel's start-up cache is recorded: two threads that call the bridge as Python's ranks do. */
@SuppressWarnings({"restricted", "EnumOrdinal"})
public final class AotTraining {
    private static final long TIMEOUT_NANOS = 60_000_000_000L;
    private static final long LARGE_COUNT = 1 << 19;
    private static final MemorySegment ANSWER = Arena.global().allocateFrom("train.py:1\n");

    private AotTraining() {}

    public static void main(String[] args) throws Exception {
        Bridge.start();
        MethodHandle answer = MethodHandles.constant(long.class, ANSWER.address());
        long callback = Linker.nativeLinker()
                .upcallStub(answer, FunctionDescriptor.of(ValueLayout.JAVA_LONG), Arena.global())
                .address();
        call(Op.ALLOCATE, 1);
        for (String transport : List.of("auto", "tcp")) {
            long port = call(Op.OPEN_STORE, words(2, 0), text("127.0.0.1"), text("HOME=" + args[0]));
            long[] variables = text(String.join(
                    "\0",
                    "HOME=" + args[0],
                    "MASTER_ADDR=127.0.0.1",
                    "MASTER_PORT=" + port,
                    "TORCHELASTIC_USE_AGENT_STORE=True",
                    "RANKWIRE_TRANSPORT=" + transport));
            FutureTask<?> other = new FutureTask<>(() -> runRank(1, callback, variables), true);
            Thread.ofPlatform().daemon().start(other);
            runRank(0, callback, variables);
            other.get();
            call(Op.CLOSE_STORE, port);
        }
    }

    private static void runRank(long rank, long callback, long[] variables) {
        call(Op.ATTACH, words(rank, callback), text(""));
        long world = call(Op.JOIN, words(rank, 2, TIMEOUT_NANOS), variables);
        long group = call(Op.NEW_GROUP, world, 2, 0, 1);
        Caller.current().askPython();
        for (long count : new long[] {1, LARGE_COUNT}) {
            long[] part = tensor(count);
            long[] whole = tensor(2 * count);
            long request = call(Op.RECV, words(group, 0), part, words(1 - rank, 0));
            call(Op.SEND, words(group, 1), tensor(count), words(1 - rank, 0));
            call(Op.AWAIT, request, -1);
            call(Op.BARRIER, group, 1);
            call(Op.BROADCAST, words(group, 1), part, words(0));
            call(Op.ALL_GATHER, words(group, 1), whole, part);
            call(Op.REDUCE_SCATTER, words(group, 1), part, whole, words(0));
            call(Op.AWAIT, call(Op.ALL_REDUCE, words(group, 0), part, words(0)), -1);
        }
        call(Op.CLOSE, world);
    }

    private static long[] words(long... words) {
        return words;
    }

    private static long[] text(String text) {
        MemorySegment bytes = Arena.global().allocateFrom(text);
        return words(bytes.address(), bytes.byteSize() - 1);
    }

    private static long[] tensor(long count) {
        return words(
                Arena.global().allocate(ValueLayout.JAVA_FLOAT, count).address(), DType.FLOAT32.ordinal(), 1, count);
    }

    private static long call(Op op, long... words) {
        return call(op, new long[][] {words});
    }

    private static long call(Op op, long[]... parts) {
        long[] rest = Stream.of(parts).flatMapToLong(LongStream::of).toArray();
        long[] all = LongStream.concat(LongStream.of(op.ordinal()), LongStream.of(rest))
                .toArray();
        long result = Bridge.call(
                Arena.global().allocateFrom(ValueLayout.JAVA_LONG, all).address(), all.length);
        if (result < 0) {
            throw new IllegalStateException(op + " failed: " + Caller.current().text);
        }
        return result;
    }
}
