package io.rankwire.python;

import io.rankwire.DeadlockException;
import io.rankwire.MismatchException;
import io.rankwire.PeerLostException;
import io.rankwire.RankwireException;
import io.rankwire.TensorInUseException;
import io.rankwire.WaitTimeoutException;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.trace.TraceLog;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The one function through which Python calls Java. Each call gives a number, which is negative for an error. */
@SuppressWarnings("restricted")
public final class Bridge {
    private static final boolean TRACES = TraceLog.ofProcess() != null;

    // The errors, as _engine.py numbers them.
    private static final long SIGNAL = -1;
    private static final long DEADLOCK = -2;
    private static final long TIMEOUT = -3;
    private static final long MISMATCH = -4;
    private static final long PEER_LOST = -5;
    private static final long IN_USE = -6;
    private static final long BAD_ARGUMENT = -7;
    private static final long NO_MEMORY = -8;
    private static final long OTHER = -9;

    private Bridge() {}

    /** Returns the address of a C function that takes the address and the count of some {@link Arguments}. Called once, through JNI. */
    public static long start() throws ReflectiveOperationException {
        MethodHandle call = MethodHandles.lookup()
                .findStatic(Bridge.class, "call", MethodType.methodType(long.class, long.class, int.class));
        return Linker.nativeLinker()
                .upcallStub(
                        call,
                        FunctionDescriptor.of(ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG, ValueLayout.JAVA_INT),
                        Arena.global())
                .address();
    }

    /** An exception that left this method would end the process. */
    static long call(long address, int count) {
        Caller caller = Caller.current();
        caller.begin();
        try {
            Arguments in = new Arguments(address, count);
            long result = run(in.nextOp(), in, caller);
            return caller.takeSignal() ? SIGNAL : result;
        } catch (Throwable e) {
            caller.text = (e instanceof PeerLostException lost ? lost.rank() : -1) + " " + describe(e);
            return caller.takeSignal() ? SIGNAL : code(e);
        }
    }

    private static long run(Op op, Arguments in, Caller caller) throws Throwable {
        return switch (op) {
            case ATTACH -> caller.attach(in.next(), in.next(), in.nextText());
            case TEXT -> in.reply(caller.text);
            case ALLOCATE -> Allocations.allocate(in.next());
            case FREE -> Allocations.free(in.next());
            case OPEN_STORE -> Worlds.openStore(in, caller);
            case CLOSE_STORE -> Worlds.closeStore(in.next());
            case PARSE_TIMEOUT -> Worlds.parseTimeout(in.nextText());
            case JOIN -> Worlds.join(in, caller);
            case NEW_GROUP -> Worlds.newGroup(in.nextGroup(), in.nextCounts());
            case REPAIR -> Worlds.repair(in.next());
            case NEWCOMERS -> Worlds.newcomers(in.nextGroup(), caller);
            case SET_TIMEOUT -> Worlds.setTimeout(in.nextGroup(), in.next());
            case PREFER_NCCL -> Worlds.preferNccl(in.nextGroup(), in.nextEnvironment(), caller);
            case GIVE_UP -> Worlds.giveUp(in.nextGroup(), in.nextText());
            case CLOSE -> Worlds.close(in.next());
            case ABORT -> Worlds.abort(in.nextGroup(), in.nextText());
            case AWAIT -> Requests.await(in.next(), in.next());
            case STATE -> Requests.state(in.next());
            case CANCEL -> Requests.cancel(in.next());
            case RELEASE -> Requests.release(in.nextCounts());
            case WATCH -> Futures.watch(in.next());
            case THROW_ENDED -> Futures.throwEnded();
            case NEXT_ENDED -> Futures.nextEnded(in.next());
            default -> {
                if (TRACES) {
                    caller.askPython();
                    if (caller.isSignalled()) {
                        yield 0;
                    }
                }
                yield Calls.run(op, in, caller);
            }
        };
    }

    private static long code(Throwable error) {
        return switch (error) {
            case DeadlockException _ -> DEADLOCK;
            case WaitTimeoutException _ -> TIMEOUT;
            case MismatchException _ -> MISMATCH;
            case PeerLostException _ -> PEER_LOST;
            case TensorInUseException _ -> IN_USE;
            case IllegalArgumentException _ -> BAD_ARGUMENT;
            case OutOfMemoryError _ -> NO_MEMORY;
            default -> OTHER;
        };
    }

    /** The class of an error is named only if it is a fault of Rankwire's. */
    private static String describe(Throwable error) {
        boolean isWorded = code(error) != OTHER
                || error instanceof RankwireException
                || error instanceof Failure
                || error instanceof IllegalStateException;
        return isWorded ? String.valueOf(error.getMessage()) : error.toString();
    }
}
