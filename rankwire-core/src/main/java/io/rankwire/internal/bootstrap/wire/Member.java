package io.rankwire.internal.bootstrap.wire;

import io.rankwire.internal.bootstrap.placement.JobName;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.connect.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * What a rank tells the others about itself.
 *
 * @param launchersRank the number by which its launcher knows the process, whatever has been shrunk since
 * @param address where it listens, or empty for the address at which the reader reached the store
 * @param identity tells its listener from a later one on the same port
 * @param host equal for ranks on one host
 * @param job its {@link JobName}
 */
public record Member(
        int rank,
        int worldSize,
        int launchersRank,
        String backend,
        String address,
        int port,
        long identity,
        String host,
        long pid,
        String job,
        Terms terms) {

    public Encoder write(Encoder out) {
        out.putInt(rank)
                .putInt(worldSize)
                .putInt(launchersRank)
                .putText(backend)
                .putText(address)
                .putInt(port)
                .putLong(identity)
                .putText(host)
                .putLong(pid)
                .putText(job);
        return terms.write(out);
    }

    public static Member read(Decoder in) {
        Member member = new Member(
                in.getInt(),
                in.getInt(),
                in.getInt(),
                in.getText(),
                in.getText(),
                in.getInt(),
                in.getLong(),
                in.getText(),
                in.getLong(),
                in.getText(),
                Terms.read(in));
        boolean addressed = member.address.isEmpty() || Addresses.isLiteral(member.address);
        if (member.rank < 0 || member.rank >= member.worldSize || member.port >>> 16 != 0 || !addressed) {
            throw new Decoder.Malformed("an impossible description of a rank");
        }
        return member;
    }

    public InetSocketAddress socketAddress(InetAddress storeAddress) {
        return new InetSocketAddress(address.isEmpty() ? storeAddress : InetAddress.ofLiteral(address), port);
    }

    /** Returns whether the two belong to different jobs. A job with a name admits no rank without it. */
    public boolean isStrangerTo(Member other) {
        return !job.equals(other.job);
    }

    public boolean listensOnLoopback() {
        return !address.isEmpty() && InetAddress.ofLiteral(address).isLoopbackAddress();
    }

    /** Returns text by which a person can find the process. */
    public String process() {
        return "process " + pid + (address.isEmpty() ? " on the store's host" : " at " + address);
    }
}
