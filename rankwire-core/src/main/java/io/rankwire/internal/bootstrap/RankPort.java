package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.inspect.LabelPublisher;
import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.InitMethod;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.connect.Addresses;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.Listener;
import io.rankwire.internal.os.Host;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** A rank's listener, open from when it has reached its store until its world ends, and its calls to those of others. */
final class RankPort {
    final JobToken token;

    private final Startup startup;
    private final Peers peers;
    private final Joining joining;
    private final Handshake handshake;
    private final LabelPublisher label;
    private final @Nullable InetAddress chosenAddress;
    private InetAddress storeAddress = InetAddress.getLoopbackAddress();
    private @Nullable RankService service;

    RankPort(Startup startup, Peers peers, Joining joining) throws IOException {
        this.startup = startup;
        this.peers = peers;
        this.joining = joining;
        this.token = startup.launch().token();
        this.handshake = Request.handshake(token.secret(), startup.settings().trustedNetwork());
        this.label = startup.resources().add(new LabelPublisher(startup, joining.formerLeader));
        this.chosenAddress = startup.chosenAddress().orElse(null);
    }

    /** Starts to listen, the first time that a store has been reached. Returns this rank's description. */
    Member listen(JobStore store) throws IOException {
        storeAddress = store.serverAddress();
        if (service != null) {
            return service.self;
        }
        InetAddress address = chosenAddress != null ? chosenAddress : addressTowards(store);
        Listener listener = startup.resources().add(new Listener(new InetSocketAddress(address, 0), startup.size()));
        Member self = describe(
                address == null ? "" : address.getHostAddress().replaceFirst("%.*", ""),
                listener.port(),
                ThreadLocalRandom.current().nextLong() | 1);
        service = startup.resources().add(new RankService(self, startup, handshake, peers, joining, storeAddress));
        listener.start("rankwire-listener-" + self.rank(), service);
        label.onListening(self);
        return self;
    }

    /** Describes this rank with the given listener. */
    Member describe(String address, int port, long identity) {
        return describe(startup, address, port, identity);
    }

    static Member describe(Startup startup, String address, int port, long identity) {
        return new Member(
                startup.rank(),
                startup.size(),
                startup.launch().launchersRank(),
                startup.settings().backend(),
                address,
                port,
                identity,
                Host.identity(),
                ProcessHandle.current().pid(),
                startup.launch().job(),
                Terms.of(startup.limits(), startup.size()));
    }

    /**
     * Returns the address to listen on and advertise, or null for all. A host name may stand for a loopback address on
     * that host and for another elsewhere, so its ranks listen on all, and peers use what the name means to them.
     * So does a rank that is given the wildcard address.
     */
    private @Nullable InetAddress addressTowards(JobStore store) {
        boolean byName = startup.method() instanceof InitMethod.Tcp at
                && (!Addresses.isLiteral(at.host())
                        || InetAddress.ofLiteral(at.host()).isAnyLocalAddress())
                && !Addresses.isLoopback(at.host());
        InetAddress local = store.localAddress();
        return byName && (local.isLoopbackAddress() || local.equals(store.serverAddress())) ? null : local;
    }

    RankService service() {
        return Objects.requireNonNull(service);
    }

    void onGathered(List<Member> members) {
        label.onGathered(members.getFirst().identity());
        service().introduce(members);
    }

    InetSocketAddress addressOf(Member member) {
        return member.socketAddress(storeAddress);
    }

    /** Calls a rank and sends it a request. The limit is for each step. */
    Connection call(Member member, Encoder request, long limitNanos) throws IOException {
        return call(addressOf(member), member.identity(), request, limitNanos);
    }

    Connection call(InetSocketAddress address, long identity, Encoder request, long limitNanos) throws IOException {
        Connection connection = handshake.call(address, identity, limitNanos);
        connection.sendIfAlive(request);
        return connection;
    }
}
