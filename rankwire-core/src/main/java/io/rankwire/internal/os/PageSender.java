package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Gives pages of this process's {@link SharedFile} to a non-blocking socket by {@code sendfile}, which copies nothing. The
 * peer gets what the pages hold when they are finally read, which may be long after the call.
 *
 * <p>{@code FileChannel.transferTo} would do the same, but loses count of the bytes when its thread is interrupted. It is
 * valid until the socket is closed, and not thread-safe.
 */
public final class PageSender {
    private final SharedFile file;
    private final int socket;
    private final Libc.Function sendfile;
    private final MemorySegment position;

    public PageSender(SharedFile file, NativeSocket socket) throws IOException {
        Arena arena = Arena.ofAuto();
        this.file = file;
        this.sendfile = new Libc.Function("sendfile", arena);
        this.position = arena.allocate(JAVA_LONG);
        this.socket = socket.descriptor;
    }

    /** Returns how many of some bytes of the file the socket has taken, which is 0 if it is full. */
    public int send(MemorySegment part, long offset, int bytes) throws IOException {
        long start = part.address() - file.memory().address() + offset;
        position.set(
                JAVA_LONG,
                0,
                Objects.checkFromIndexSize(start, bytes, file.memory().byteSize()));
        long sent = sendfile.invoke(socket, file.address().descriptor(), position.address(), bytes, 0, 0);
        if (sent < 0 && sendfile.errno() != Libc.EAGAIN && sendfile.errno() != Libc.EINTR) {
            throw new Libc.Failure("sendfile", sendfile.errno());
        }
        return (int) Math.max(0, sent);
    }
}
