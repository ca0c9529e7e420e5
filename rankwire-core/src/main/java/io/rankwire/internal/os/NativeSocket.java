package io.rankwire.internal.os;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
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

/** A connected socket as the C library knows it. It is valid until the channel is closed. */
public final class NativeSocket {
    private static final int ADDRESS_BYTES = 128;
    private static final int AF_INET = 2;
    private static final int AF_INET6 = 10;
    private static final int IPPROTO_TCP = 6;
    private static final int TCP_CONGESTION = 13;

    final int descriptor;

    public NativeSocket(SocketChannel channel) throws IOException {
        this.descriptor = descriptorOf(channel);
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
            Libc.callInt("setsockopt", descriptor, IPPROTO_TCP, TCP_CONGESTION, name.address(), name.byteSize());
        } catch (IOException refused) {
            // It only saves time.
        }
    }
}
