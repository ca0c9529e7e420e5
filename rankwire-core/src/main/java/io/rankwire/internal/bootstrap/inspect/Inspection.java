package io.rankwire.internal.bootstrap.inspect;

import io.rankwire.internal.bootstrap.startup.StartupDeadline;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.diagnose.SnapshotCodec;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.os.Host;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A rank's answer to somebody who looks in.
 *
 * @param members the ranks that it knows of: all, once the job has gathered
 * @param snapshot null while it is starting
 * @param awaited what its start-up waits for, such as {@code ranks 2 and 3}
 * @param startingMillis how long ago its start-up began
 */
public record Inspection(
        Contact self,
        int worldSize,
        List<Contact> members,
        @Nullable Snapshot snapshot,
        String awaited,
        long startingMillis) {

    /** For {@link #ask}, where any rank that listens at the address will do. */
    public static final long ANY_LISTENER = Handshake.ANY_LISTENER;

    /**
     * How to reach a rank from this process.
     *
     * @param address null if it listens on the loopback of another host
     * @param local whether it is on this host
     */
    public record Contact(int rank, long pid, @Nullable InetSocketAddress address, long identity, boolean local) {}

    /**
     * Asks one rank. The limit is for each step of the exchange, and an interrupt ends it. Between hosts it is encrypted.
     *
     * @param token null if none is known, which tells only whether a rank is there to refuse
     * @throws IOException if that rank is not there, or does not answer
     * @throws Failure if it refuses the token or this version
     */
    public static Inspection ask(InetSocketAddress address, long identity, @Nullable String token, Duration limit)
            throws IOException {
        Handshake handshake =
                Request.handshake(token != null ? token : UUID.randomUUID().toString(), false);
        try (Connection connection = handshake.call(address, identity, limit.toNanos())) {
            connection.send(Request.INSPECT.start());
            Decoder reply = connection.receive(Connection.LARGE_BYTES, limit.toNanos());
            if (reply.getEnum(Message.class) == Message.FAILURE) {
                throw Message.readFailure(reply);
            }
            return read(reply, address);
        } catch (Decoder.Malformed e) {
            throw new IOException("it answered with " + e.getMessage(), e);
        }
    }

    /** Returns the answer that {@link #ask} reads. */
    public static Encoder reply(
            Member self,
            InetAddress storeAddress,
            Collection<Member> members,
            StartupDeadline deadline,
            @Nullable Snapshot snapshot) {
        Encoder out = self.write(Message.INSPECTION.start()).putBytes(storeAddress.getAddress());
        out.putList(List.copyOf(members), member -> member.write(out))
                .putText(deadline.awaited())
                .putLong(deadline.elapsed().toMillis())
                .putBoolean(snapshot != null);
        return snapshot == null ? out : SnapshotCodec.write(out, snapshot);
    }

    private static Inspection read(Decoder in, InetSocketAddress reachedAt) throws IOException {
        Member self = Member.read(in);
        InetAddress storeAddress = InetAddress.getByAddress(in.getBytes());
        List<Member> members = in.getList(() -> Member.read(in));
        if (self.worldSize() > Setting.MAX_WORLD_SIZE
                || members.stream().anyMatch(member -> member.worldSize() != self.worldSize())) {
            throw new Decoder.Malformed("an impossible table of ranks");
        }
        String here = Host.identity();
        List<Contact> contacts = members.stream()
                .map(member -> {
                    // One that listens on all addresses is on the store's host, which is loopback only for its own.
                    InetSocketAddress address = member.socketAddress(
                            member.host().equals(self.host()) ? reachedAt.getAddress() : storeAddress);
                    boolean local = member.host().equals(here);
                    boolean reachable = local || !address.getAddress().isLoopbackAddress();
                    return new Contact(
                            member.rank(), member.pid(), reachable ? address : null, member.identity(), local);
                })
                .toList();
        String awaited = in.getText();
        long startingMillis = in.getLong();
        return new Inspection(
                new Contact(
                        self.rank(),
                        self.pid(),
                        reachedAt,
                        self.identity(),
                        self.host().equals(here)),
                self.worldSize(),
                contacts,
                in.getBoolean() ? SnapshotCodec.read(in) : null,
                awaited,
                startingMillis);
    }
}
