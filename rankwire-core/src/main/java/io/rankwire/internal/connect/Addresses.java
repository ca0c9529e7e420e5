package io.rankwire.internal.connect;

import io.rankwire.internal.config.Setting;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.List;

/** Finds and prints the addresses of this machine. */
public final class Addresses {
    private Addresses() {}

    /** Returns the address of an interface, which is given by its name or by one of its addresses. */
    public static InetAddress ofInterface(String name, String source) throws SocketException {
        List<NetworkInterface> interfaces = NetworkInterface.networkInterfaces().toList();
        if (isLiteral(name) && NetworkInterface.getByInetAddress(InetAddress.ofLiteral(name)) != null) {
            return InetAddress.ofLiteral(name);
        }
        return interfaces.stream()
                .filter(candidate -> candidate.getName().equals(name))
                .flatMap(NetworkInterface::inetAddresses)
                .filter(address -> !address.isLinkLocalAddress() || address instanceof Inet4Address)
                .min(Comparator.comparing(address -> address instanceof Inet6Address))
                .orElseThrow(() -> Setting.malformed(
                        source,
                        name,
                        "an address of this machine or one of "
                                + interfaces.stream()
                                        .map(NetworkInterface::getName)
                                        .toList()));
    }

    public static boolean isLiteral(String host) {
        try {
            return InetAddress.ofLiteral(host) != null;
        } catch (IllegalArgumentException name) {
            return false;
        }
    }

    /** Returns whether a host, as a user gave it, can only mean this machine. Looks up no name. */
    public static boolean isLoopback(String host) {
        return isLiteral(host) ? InetAddress.ofLiteral(host).isLoopbackAddress() : host.equalsIgnoreCase("localhost");
    }

    /** An address counts as another host's if the interfaces cannot be listed. */
    public static boolean isOfThisHost(InetAddress address) {
        try {
            return address.isLoopbackAddress()
                    || address.isAnyLocalAddress()
                    || NetworkInterface.getByInetAddress(address) != null;
        } catch (SocketException e) {
            return false;
        }
    }

    public static String text(InetSocketAddress address) {
        String host = address.getAddress().getHostAddress();
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }
}
