package io.rankwire.internal.bootstrap;

import io.rankwire.internal.bootstrap.startup.Resources;
import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.progress.EventSelector;
import java.util.List;
import java.util.function.Consumer;

/**
 * What a rank has once it has joined a job. Whoever takes it closes the channels, the selector and the resources. The lists
 * are indexed by rank.
 *
 * @param identity the same on all ranks of this world, and different between worlds
 * @param hosts numbers that are equal for ranks on one host
 * @param selector the one with which the channels' sockets are registered
 * @param onRunning to be given the rank, once that has been built
 */
public record Membership(
        long identity,
        int rank,
        int localRank,
        List<Channel> channels,
        List<Terms> terms,
        List<Integer> hosts,
        EventSelector selector,
        Resources resources,
        Consumer<RunningRank> onRunning) {
    public int size() {
        return channels.size();
    }

    /** Hangs up on the peers, for a rank that could not be built. */
    public void close() {
        channels.forEach(Channel::close);
        selector.close();
        resources.close();
    }
}
