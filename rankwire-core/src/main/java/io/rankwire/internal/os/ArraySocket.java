package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Lets the kernel copy straight between a socket and a Java array, where a channel would go through a buffer. As with
 * {@link System#arraycopy}, no collection can start during a call, so a call never waits and should be given a few MiB at most.
 *
 * <p>It is valid until the socket is closed, and not thread-safe.
 */
@SuppressWarnings("restricted")
public final class ArraySocket {
    private static final int MSG_DONTWAIT = 0x40;
    private static final int MSG_NOSIGNAL = 0x4000;

    /** Linked by the first call, as a process without native access may load the outer class but gets no further. */
    private static final class Critical {
        static final MethodHandle CALL = Linker.nativeLinker()
                .downcallHandle(
                        FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT),
                        Linker.Option.critical(true),
                        Linker.Option.captureCallState("errno"));
    }

    private final int socket;
    private final Libc.Function send;
    private final Libc.Function recv;

    public ArraySocket(NativeSocket socket) throws IOException {
        Arena arena = Arena.ofAuto();
        this.socket = socket.descriptor;
        this.send = new Libc.Function("send", arena);
        this.recv = new Libc.Function("recv", arena);
    }

    /** Returns how many of the bytes the socket has taken, which is 0 if it is full. */
    public int send(MemorySegment array, long offset, int bytes) throws IOException {
        return Math.max(0, call(send, array, offset, bytes));
    }

    /** Returns how many bytes it has read, which is 0 if none have come. The end of the stream is an exception. */
    public int receive(MemorySegment array, long offset, int bytes) throws IOException {
        int read = call(recv, array, offset, bytes);
        if (read == 0) {
            throw new EOFException();
        }
        return Math.max(0, read);
    }

    /** Returns -1 if the socket is not ready. */
    private int call(Libc.Function function, MemorySegment array, long offset, int bytes) throws IOException {
        MemorySegment part = array.asSlice(offset, bytes);
        long moved;
        try {
            moved = (long) Critical.CALL.invokeExact(
                    function.address, function.state, socket, part, part.byteSize(), MSG_DONTWAIT | MSG_NOSIGNAL);
        } catch (Throwable thrown) {
            throw new IOException("could not call " + function.name, thrown);
        }
        if (moved < 0 && function.errno() != Libc.EAGAIN && function.errno() != Libc.EINTR) {
            throw new Libc.Failure(function.name, function.errno());
        }
        return (int) moved;
    }
}
