package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.Objects;

/**
 * Gives pages of this process's {@link SharedFile} to a non-blocking socket by {@code sendfile}, which copies nothing. The
 * peer gets what the pages hold when they are finally read, which may be long after the call.
 *
 * <p>{@code FileChannel.transferTo} would do the same, but loses count of the bytes when its thread is interrupted. It is
 * valid until the socket is closed, and not thread-safe.
 */
public final class PageSender {
    private static final int ADDRESS_BYTES = 128;
    private static final int AF_INET = 2;
    private static final int AF_INET6 = 10;
    private static final int IPPROTO_TCP = 6;
    private static final int TCP_CONGESTION = 13;

    private final SharedFile file;
    private final int socket;
    private final Libc.Function sendfile;
    private final MemorySegment position;

    public PageSender(SharedFile file, SocketChannel channel) throws IOException {
        Arena arena = Arena.ofAuto();
        this.file = file;
        this.sendfile = new Libc.Function("sendfile", arena);
        this.position = arena.allocate(JAVA_LONG);
        this.socket = descriptorOf(channel);
    }

    /** The JDK keeps the number to itself, but only one socket has both of these addresses. */
    private static int descriptorOf(SocketChannel channel) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            Libc.Function local = new Libc.Function("getsockname", arena);
            Libc.Function remote = new Libc.Function("getpeername", arena);
            for (String name : Objects.requireNonNullElse(new File("/proc/self/fd").list(), new String[0])) {
                int descriptor = Integer.parseInt(name);
                if (answers(remote, descriptor, channel.getRemoteAddress(), arena)
                        && answers(local, descriptor, channel.getLocalAddress(), arena)) {
                    return descriptor;
                }
            }
        }
        throw new IOException("found no descriptor for " + channel);
    }

    private static boolean answers(Libc.Function query, int descriptor, SocketAddress expected, Arena arena)
            throws IOException {
        MemorySegment address = arena.allocate(ADDRESS_BYTES, Long.BYTES);
        MemorySegment length = arena.allocateFrom(JAVA_INT, ADDRESS_BYTES);
        if ((int) query.invoke(descriptor, address.address(), length.address(), 0, 0, 0) != 0) {
            return false;
        }
        int family = address.get(JAVA_SHORT, 0);
        if (family != AF_INET && family != AF_INET6) {
            return false;
        }
        MemorySegment host = family == AF_INET ? address.asSlice(4, 4) : address.asSlice(8, 16);
        int port = Short.toUnsignedInt(address.get(JAVA_SHORT.withOrder(ByteOrder.BIG_ENDIAN), 2));
        return new InetSocketAddress(InetAddress.getByAddress(host.toArray(JAVA_BYTE)), port).equals(expected);
    }

    /** Gives the socket the one congestion control that every Linux has and allows, and that does not pace its packets. */
    public void stopPacing() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocateFrom("reno");
            Libc.callInt("setsockopt", socket, IPPROTO_TCP, TCP_CONGESTION, name.address(), name.byteSize());
        } catch (IOException refused) {
            // It only saves time.
        }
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
