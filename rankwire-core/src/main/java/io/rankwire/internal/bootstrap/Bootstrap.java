package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.bootstrap.startup.Resources;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.local.LocalEndpoints;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The ways into a job on the default backend.
 *
 * <p>Rank 0 publishes its address in the store ({@link Leader}). The others call it ({@link Follower}), and when all have,
 * it sends them the table of ranks. Then every pair connects and settles on a transport ({@link Mesh}). Whoever fails tells
 * the ranks that it is connected to, so they fail at once and for the same reason.
 */
public final class Bootstrap {
    /** How long a rank that lacks its backend looks for the others, only to tell them. */
    private static final long EXCUSE_NANOS = 3_000_000_000L;

    private Bootstrap() {}

    /** Joins the job that the settings describe, and returns once this rank is connected to all the others. */
    public static Membership join(Settings settings) {
        return new Launch(settings).worldSize() == 1
                ? local(1, settings.limits()).getFirst()
                : join(settings, null);
    }

    /** Looks briefly for the other ranks, only to tell them that this one cannot join, and returns the reason. */
    public static Failure excuse(Settings settings, Failure reason) {
        try {
            if (new Launch(settings).worldSize() > 1) {
                join(settings, reason);
            }
            return reason;
        } catch (Failure e) {
            return e;
        }
    }

    private static Membership join(Settings settings, @Nullable Failure missingBackend) {
        Startup startup = Startup.begin(settings, "rankwire", missingBackend == null ? Long.MAX_VALUE : EXCUSE_NANOS);
        Peers peers = new Peers(startup);
        return startup.run(
                () -> {
                    RankPort port = new RankPort(startup, peers);
                    List<Member> members = gather(startup, peers, port, missingBackend);
                    port.onGathered(members);
                    return new Mesh(startup, peers, port, members).connect();
                },
                peers::onFailure);
    }

    /** A missing backend is this rank's error however the gathering ends. The others see that the backends differ. */
    private static List<Member> gather(Startup startup, Peers peers, RankPort port, @Nullable Failure missingBackend)
            throws IOException, InterruptedException {
        try {
            List<Member> members = startup.rank() == 0
                    ? new Leader(startup, peers, port).gather()
                    : new Follower(startup, peers, port).join();
            if (missingBackend != null) {
                throw missingBackend;
            }
            return members;
        } catch (Failure e) {
            throw Objects.requireNonNullElse(missingBackend, e);
        }
    }

    /** Connects all the ranks of a world in this process. */
    public static List<Membership> local(int ranks, Limits limits) {
        if (ranks < 1 || ranks > Setting.MAX_WORLD_SIZE) {
            throw Setting.malformed(
                    "the number of ranks", Integer.toString(ranks), "from 1 to " + Setting.MAX_WORLD_SIZE);
        }
        EventSelector[] selectors = new EventSelector[ranks];
        Arrays.setAll(selectors, _ -> new EventSelector());
        Endpoint[][] endpoints = LocalEndpoints.mesh(selectors);
        List<Terms> terms = Collections.nCopies(ranks, Terms.of(limits, ranks));
        List<Integer> hosts = Collections.nCopies(ranks, 0);
        long identity = ThreadLocalRandom.current().nextLong();
        List<Membership> all = new ArrayList<>();
        for (int rank = 0; rank < ranks; rank++) {
            all.add(new Membership(
                    identity,
                    rank,
                    rank,
                    FrameChannel.over(endpoints[rank]),
                    terms,
                    hosts,
                    selectors[rank],
                    new Resources(),
                    _ -> {}));
        }
        return all;
    }
}
