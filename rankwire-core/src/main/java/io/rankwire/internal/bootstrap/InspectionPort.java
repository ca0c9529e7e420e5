package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.inspect.Inspection;
import io.rankwire.internal.bootstrap.inspect.LabelPublisher;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.bootstrap.wire.Message;
import io.rankwire.internal.bootstrap.wire.Request;
import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.config.JobToken;
import io.rankwire.internal.connect.Connection;
import io.rankwire.internal.connect.Handshake;
import io.rankwire.internal.connect.Listener;
import io.rankwire.internal.diagnose.Warnings;
import io.rankwire.internal.error.Failure;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Shows {@code rankwire inspect} a running rank whose backend has no {@link RankPort}. It listens on loopback only. */
public final class InspectionPort implements Listener.Handler {
    private final Startup startup;
    private final Handshake handshake;
    private final Member self;
    private final RunningRank rank;

    private InspectionPort(Startup startup, JobToken token, Member self, RunningRank rank) {
        this.startup = startup;
        this.handshake = Request.handshake(token.secret(), startup.settings().trustedNetwork());
        this.self = self;
        this.rank = rank;
    }

    /** Opens one until the world ends, or warns that it cannot. The number is the same on all the job's ranks. */
    public static void open(Startup startup, JobToken token, long job, RunningRank rank) {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try {
            Listener listener = startup.resources().add(new Listener(new InetSocketAddress(loopback, 0), 1));
            Member self = RankPort.describe(
                    startup,
                    loopback.getHostAddress(),
                    listener.port(),
                    ThreadLocalRandom.current().nextLong() | 1);
            listener.start("rankwire-listener-" + self.rank(), new InspectionPort(startup, token, self, rank));
            LabelPublisher label = startup.resources().add(new LabelPublisher(startup, 0));
            label.onGathered(job);
            label.onListening(self);
        } catch (IOException e) {
            Warnings.log("rank " + startup.rank() + " cannot be inspected: " + e.getMessage());
        }
    }

    @Override
    public boolean serve(Connection caller) throws IOException {
        handshake.answer(caller, self.identity(), () -> {});
        Decoder body = caller.receive(Connection.SMALL_BYTES, Handshake.LIMIT_NANOS);
        caller.send(
                body.getInt() == Handshake.PROTOCOL_VERSION && body.getEnum(Request.class) == Request.INSPECT
                        ? Inspection.reply(
                                self, InetAddress.getLoopbackAddress(), List.of(), startup.deadline(), rank.snapshot())
                        : Message.failure(new Failure("rank " + self.rank()
                                + " answers only rankwire inspect of its own version of Rankwire here")));
        return false;
    }
}
