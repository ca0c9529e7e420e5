package io.rankwire.cli.doctor;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Optional;

/** Tries the loopback connections with which even ranks that share memory start. */
final class NetworkChecks {
    private static final int LIMIT_MILLIS = 2000;

    private NetworkChecks() {}

    static List<Finding> loopback() {
        Optional<String> four = obstacle("127.0.0.1");
        Optional<String> six = obstacle("::1");
        Finding.Verdict withoutFour = six.isPresent() ? Finding.Verdict.BROKEN : Finding.Verdict.LIMITED;
        return List.of(
                four.map(
                                why -> new Finding(
                                        withoutFour,
                                        "IPv4 loopback",
                                        why,
                                        "Bring it up (ip link set lo up) and let it through the firewall, or use --master-addr ::1."))
                        .orElse(Finding.ok("IPv4 loopback", "connected on 127.0.0.1")),
                six.map(why -> Finding.limited(
                                "IPv6 loopback",
                                why,
                                "Only IPv6 addresses need it: sysctl net.ipv6.conf.lo.disable_ipv6=0, and no"
                                        + " -Djava.net.preferIPv4Stack."))
                        .orElse(Finding.ok("IPv6 loopback", "connected on ::1")));
    }

    private static Optional<String> obstacle(String literal) {
        InetAddress address = InetAddress.ofLiteral(literal);
        try (ServerSocket server = new ServerSocket(0, 1, address);
                Socket client = new Socket(Proxy.NO_PROXY)) {
            server.setSoTimeout(LIMIT_MILLIS);
            client.connect(new InetSocketAddress(address, server.getLocalPort()), LIMIT_MILLIS);
            server.accept().close();
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("cannot connect on " + literal + ": " + e.getMessage());
        }
    }
}
