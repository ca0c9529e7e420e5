package io.rankwire.internal.store.wire;

import io.rankwire.internal.connect.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A store's host and port as the user wrote them, and the addresses that they stand for. */
public record StoreAddress(String host, int port) {

    /**
     * Returns where a server listens. A name means every interface, since on its own machine it often resolves to
     * another address than it does for the clients.
     */
    public InetSocketAddress listeningAddress() {
        InetAddress fixed = fixedAddress();
        return fixed == null ? new InetSocketAddress(port) : new InetSocketAddress(fixed, port);
    }

    /** Returns the addresses that a client tries. */
    public InetAddress[] resolve() throws UnknownHostException {
        InetAddress[] addresses = InetAddress.getAllByName(host);
        return addresses[0].isAnyLocalAddress() ? new InetAddress[] {InetAddress.getLoopbackAddress()} : addresses;
    }

    /** Returns the address by which a server's own process reaches it: if possible, one that others can use too. */
    public InetAddress ownAddress() {
        InetAddress fixed = fixedAddress();
        if (fixed != null) {
            return fixed.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : fixed;
        }
        try {
            for (InetAddress address : resolve()) {
                if (!address.isLoopbackAddress() && Addresses.isOfThisHost(address)) {
                    return address;
                }
            }
        } catch (UnknownHostException ignored) {
            // Only the clients need to know the name.
        }
        return InetAddress.getLoopbackAddress();
    }

    public boolean isOfThisHost() {
        try {
            return Stream.of(resolve()).anyMatch(Addresses::isOfThisHost);
        } catch (UnknownHostException e) {
            return false;
        }
    }

    private @Nullable InetAddress fixedAddress() {
        if (host.equalsIgnoreCase("localhost")) {
            return InetAddress.getLoopbackAddress();
        }
        try {
            return InetAddress.ofLiteral(host);
        } catch (IllegalArgumentException notALiteral) {
            return null;
        }
    }

    @Override
    public String toString() {
        return (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host) + ":" + port;
    }
}
