package io.rankwire.internal.p2p;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.progress.ProgressEngine;
import io.rankwire.internal.protocol.Movers;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** One rank's point-to-point layer: its peers, its groups, and the receives and messages that wait for each other. */
public final class MessageEngine {
    public final int rank;
    public final ProgressEngine progress;
    public final Movers movers;
    public final Budget budget;
    public final Groups groups;
    public final UnexpectedQueue unexpected = new UnexpectedQueue(this);
    public final Undelivered undelivered = new Undelivered(this);
    public final History history = new History();
    public final Tracer tracer = new Tracer(this);

    /** Whether a poll makes system calls. */
    public final boolean hasSockets;

    final Peer[] peers;
    final PostedReceives posted = new PostedReceives();
    final Prefetcher prefetcher = new Prefetcher(this);
    final int[] hosts;
    final BiConsumer<Integer, byte[]> onDiagnosis;

    /**
     * Creates a layer that owns the channels.
     *
     * @param channels one for each rank, this one included
     * @param peerTerms what each rank asked for
     * @param hosts for each rank, a number that is equal on one host
     * @param collectives makes what the layer above keeps for each group
     * @param onDiagnosis takes a peer's message to deadlock detection
     */
    public MessageEngine(
            int rank,
            ProgressEngine progress,
            Channel[] channels,
            Terms[] peerTerms,
            int[] hosts,
            Limits limits,
            Supplier<? extends GroupListener> collectives,
            BiConsumer<Integer, byte[]> onDiagnosis) {
        this.rank = rank;
        this.progress = progress;
        this.hosts = hosts.clone();
        this.hasSockets = Arrays.stream(channels).anyMatch(Channel::isBuffered);
        this.onDiagnosis = onDiagnosis;
        this.movers = new Movers(progress, rank, channels);
        this.peers = new Peer[channels.length];
        this.budget = new Budget(
                peers, limits.budgetBytes(), Terms.of(limits, channels.length).creditBytes());
        for (int peer = 0; peer < channels.length; peer++) {
            peers[peer] = new Peer(this, peer, channels[peer], peerTerms[peer], limits.heartbeatTimeoutNanos());
        }
        this.groups = new Groups(this, collectives);
    }

    public Peer peer(int worldRank) {
        return peers[worldRank];
    }

    public List<Peer> peers() {
        return List.of(peers);
    }

    /** Polls each peer that may have news or work, and returns whether any had. */
    public boolean poll() {
        boolean worked = false;
        for (Peer peer : peers) {
            worked |= !peer.isQuiet() && peer.poll();
        }
        return worked;
    }

    public void flush() {
        for (Peer peer : peers) {
            if (!peer.isGone() && !peer.channel.flush()) {
                progress.onOutputHeld();
            }
        }
    }

    /** Returns whether an unexpected message is about to be buffered, which ends its send. */
    public boolean isPrefetching() {
        return prefetcher.hasOfferThatFits();
    }

    /** Drops every peer, and fails all that is pending. */
    public void abort(Throwable cause) {
        Reason aborted = operation ->
                new Failure(operation.subject() + " failed, because the world was aborted: " + cause, cause);
        groups.abort("aborted: " + cause, aborted);
        for (Peer peer : peers) {
            peer.drop("aborted: " + cause, "was left by this rank", aborted);
        }
        unexpected.discardAll();
    }
}
