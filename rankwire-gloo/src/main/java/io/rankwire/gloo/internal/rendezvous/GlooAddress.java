package io.rankwire.gloo.internal.rendezvous;

import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.connect.Addresses;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What a rank publishes for each of its groups. It is little-endian but for the port, and the socket address is Linux's.
 *
 * <pre>
 *   length:8 host name | 136:8 socket address:128 -1:8 | an id for each rank:8 each
 *   socket address, IPv4:   2:2 port:2 address:4
 *   socket address, IPv6:  10:2 port:2 flow:4 address:16 scope:4
 * </pre>
 *
 * @param ids what each rank says when it calls; empty if the rank connects only when it first needs to
 */
record GlooAddress(String hostName, InetSocketAddress address, List<Long> ids) {
    private static final int SOCKET_ADDRESS_BYTES = 128;
    private static final int ADDRESS_BYTES = SOCKET_ADDRESS_BYTES + Long.BYTES;
    private static final short IPV4 = 2;
    private static final short IPV6 = 10;
    private static final int PORT = 2;
    private static final int IPV4_ADDRESS = 4;
    private static final int IPV6_ADDRESS = 8;
    private static final int IPV6_SCOPE = 24;

    byte[] encode() {
        byte[] name = hostName.getBytes(UTF_8);
        ByteBuffer out = ByteBuffer.allocate(name.length + ADDRESS_BYTES + (2 + ids.size()) * Long.BYTES)
                .order(LITTLE_ENDIAN);
        out.putLong(name.length).put(name).putLong(ADDRESS_BYTES);
        ByteBuffer socket = out.slice(out.position(), SOCKET_ADDRESS_BYTES).order(LITTLE_ENDIAN);
        if (address.getAddress() instanceof Inet6Address six) {
            socket.putShort(0, IPV6).put(IPV6_ADDRESS, six.getAddress());
            socket.putInt(IPV6_SCOPE, six.isLinkLocalAddress() ? six.getScopeId() : 0);
        } else {
            socket.putShort(0, IPV4).put(IPV4_ADDRESS, address.getAddress().getAddress());
        }
        socket.order(BIG_ENDIAN).putShort(PORT, (short) address.getPort());
        out.position(out.position() + SOCKET_ADDRESS_BYTES).putLong(-1);
        ids.forEach(out::putLong);
        return out.array();
    }

    /** Throws {@link IllegalArgumentException} if the bytes are not an address. */
    static GlooAddress decode(byte[] value) {
        ByteBuffer in = ByteBuffer.wrap(value).order(LITTLE_ENDIAN);
        try {
            long length = in.getLong();
            if (length < 0 || length > in.remaining()) {
                throw new BufferUnderflowException();
            }
            byte[] name = new byte[(int) length];
            if (in.get(name).getLong() != ADDRESS_BYTES) {
                throw new IllegalArgumentException("it is not a TCP address");
            }
            byte[] address = new byte[ADDRESS_BYTES];
            in.get(address);
            List<Long> ids = new ArrayList<>();
            while (in.hasRemaining()) {
                ids.add(in.getLong());
            }
            return new GlooAddress(new String(name, UTF_8), decodeAddress(address), List.copyOf(ids));
        } catch (BufferUnderflowException | UnknownHostException e) {
            throw new IllegalArgumentException("it is cut short", e);
        }
    }

    private static InetSocketAddress decodeAddress(byte[] bytes) throws UnknownHostException {
        ByteBuffer socket = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
        InetAddress host = switch (socket.getShort(0)) {
            case IPV4 -> InetAddress.getByAddress(Arrays.copyOfRange(bytes, IPV4_ADDRESS, IPV4_ADDRESS + 4));
            case IPV6 ->
                Inet6Address.getByAddress(
                        null, Arrays.copyOfRange(bytes, IPV6_ADDRESS, IPV6_SCOPE), socket.getInt(IPV6_SCOPE));
            default -> throw new IllegalArgumentException("it is neither IPv4 nor IPv6");
        };
        return new InetSocketAddress(host, socket.order(BIG_ENDIAN).getChar(PORT));
    }

    String family() {
        return address.getAddress() instanceof Inet4Address ? "IPv4" : "IPv6";
    }

    boolean isOfThisHost() {
        return Addresses.isOfThisHost(address.getAddress());
    }

    boolean isLazy() {
        return ids.isEmpty();
    }

    /** The greater address calls. Gloo compares the ports as they lie in memory, which swaps their bytes. */
    boolean calls(GlooAddress other) {
        int order = Arrays.compareUnsigned(
                address.getAddress().getAddress(), other.address.getAddress().getAddress());
        return order != 0 ? order > 0 : swappedPort() > other.swappedPort();
    }

    private char swappedPort() {
        return Character.reverseBytes((char) address.getPort());
    }
}
