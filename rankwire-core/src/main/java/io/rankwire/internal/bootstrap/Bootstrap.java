package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.placement.Launch;
import io.rankwire.internal.bootstrap.startup.MeetingPlace;
import io.rankwire.internal.bootstrap.startup.Resources;
import io.rankwire.internal.channel.FrameChannel;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Setting;
import io.rankwire.internal.config.Settings;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.local.LocalEndpoints;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Worlds within one process, and the rank that cannot join. All others come into a job by {@link Joining}. */
public final class Bootstrap {
    /** How long a rank that lacks its backend looks for the others, only to tell them. */
    private static final long EXCUSE_NANOS = 3_000_000_000L;

    private Bootstrap() {}

    /** Looks briefly for the other ranks, only to tell them that this one cannot join, and returns the reason. */
    public static Failure excuse(Settings settings, Failure reason) {
        if (new Launch(settings).worldSize() == 1) {
            return reason;
        }
        try (MeetingPlace place = new MeetingPlace(settings, Joining.PROTOCOL)) {
            Joining.asNewProcess(place, EXCUSE_NANOS).excuse(reason);
            return reason;
        } catch (Failure e) {
            return e;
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
