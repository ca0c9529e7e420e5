package io.rankwire.internal.runtime;

import io.rankwire.internal.channel.Channel;
import io.rankwire.internal.collective.Collectives;
import io.rankwire.internal.config.Limits;
import io.rankwire.internal.config.Terms;
import io.rankwire.internal.diagnose.Investigator;
import io.rankwire.internal.diagnose.Snapshot;
import io.rankwire.internal.future.Callbacks;
import io.rankwire.internal.os.Cpus;
import io.rankwire.internal.os.RunningClock;
import io.rankwire.internal.p2p.Communicator;
import io.rankwire.internal.p2p.MessageEngine;
import io.rankwire.internal.p2p.Peer;
import io.rankwire.internal.progress.Pollable;
import io.rankwire.internal.progress.ProgressEngine;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of a world: builds the layers, and is what its {@link ProgressEngine} polls. It has no thread and never
 * waits for a peer, so a simulator can run it.
 */
public final class Engine implements Pollable {
    public final ProgressEngine progress;
    public final MessageEngine messages;
    public final Callbacks callbacks;

    final Limits limits;
    final Embedder embedder;
    private final Introspection introspection = new Introspection(this);
    private final Investigator investigator;
    private final List<Peer> peers;
    private @Nullable Closing closing;

    /**
     * Creates an engine that owns the channels.
     *
     * @param channels one for each rank, this one included
     * @param peerTerms what each rank asked for
     * @param hosts for each rank, a number that is equal on one host
     * @param log takes warnings, with no lock held
     */
    public Engine(
            int rank,
            Channel[] channels,
            Terms[] peerTerms,
            int[] hosts,
            Limits limits,
            Embedder embedder,
            LongSupplier clock,
            Consumer<String> log) {
        this.limits = limits;
        this.embedder = embedder;
        this.progress = new ProgressEngine(rank, this, limits.timeoutNanos(), clock, embedder::beforeSleep, log);
        this.messages = new MessageEngine(
                rank, progress, channels, peerTerms, hosts, limits, Collectives.factory(embedder), this::onDiagnosis);
        this.peers = messages.peers();
        this.investigator = new Investigator(introspection);
        this.callbacks = new Callbacks(messages, this::survey, embedder::callSite);
        List<String> neighbours = IntStream.range(0, hosts.length)
                .filter(peer -> hosts[peer] == hosts[rank])
                .mapToObj(peer -> peerTerms[peer].cpus())
                .toList();
        long sockets = Arrays.stream(channels).filter(Channel::isBuffered).count();
        progress.idle.plan(
                Cpus.areOversubscribed(
                        Cpus.SELF, neighbours, Runtime.getRuntime().availableProcessors()),
                channels.length,
                sockets);
    }

    public Communicator world() {
        return messages.groups.world;
    }

    private void onDiagnosis(int peer, byte[] message) {
        investigator.onMessage(peer, message);
    }

    @Override
    public boolean poll() {
        boolean worked = messages.poll();
        return closing == null ? worked : closing.advance() || worked;
    }

    @Override
    public void flush() {
        messages.flush();
    }

    @Override
    public void tick(long nowNanos, long elapsedNanos) {
        RunningClock.tick();
        for (Peer peer : peers) {
            peer.checkHeartbeat(nowNanos, elapsedNanos);
        }
        messages.groups.tick();
        messages.tracer.tick();
        investigator.tick(nowNanos);
        callbacks.tick(nowNanos);
    }

    /** Returns how often an idle rank has to tick, for its heartbeats to be on time. */
    long idleTickNanos() {
        return peers.stream()
                        .mapToLong(peer -> peer.heartbeat.intervalNanos)
                        .min()
                        .orElseThrow()
                / 8;
    }

    @Override
    public void armWakeUp() {
        for (Peer peer : peers) {
            if (!peer.isGone()) {
                peer.channel.armWakeUp(peer.outbox.wantsRoom());
            }
        }
    }

    @Override
    public void disarmWakeUp() {
        for (Peer peer : peers) {
            if (!peer.isGone()) {
                peer.channel.disarmWakeUp();
            }
        }
    }

    @Override
    public void survey(Consumer<String> onReport) {
        investigator.survey(onReport);
    }

    @Override
    public void onAbort(Throwable cause) {
        messages.abort(cause);
        if (closing != null) {
            closing.end();
        }
    }

    @Override
    public boolean isClosed() {
        return closing != null && closing.hasEnded();
    }

    /**
     * Takes the lock to start the orderly end, if that has not been done.
     *
     * @param how what peers are told, as the end of a sentence that starts with this rank's name
     */
    public Closing beginClosing(String how) {
        return progress.call(() -> {
            if (closing == null) {
                closing = new Closing(messages);
                closing.begin(how);
            }
            return closing;
        });
    }

    /** Takes the lock to tell the peers why this process is about to end. The world stays usable until it does. */
    void announceExit(String how) {
        progress.run(() -> {
            for (Peer peer : peers) {
                if (!peer.isGone()) {
                    peer.channel.announceExit(how);
                }
            }
        });
    }

    /** Takes the lock to tell whether a rank has announced its last message or is gone, or this one is leaving. */
    public boolean hasLeft(int peer) {
        return progress.call(
                () -> messages.peer(peer).departure() != null || closing != null || progress.abortCause() != null);
    }

    /** Takes the lock to tell whether this rank is leaving, or a peer has given it up. */
    boolean isOutOfJob() {
        return hasLeft(messages.rank) || progress.call(() -> peers.stream().anyMatch(Peer::hasEvictedUs));
    }

    /** Takes the lock to describe this rank, with all its peers, for somebody who looks in from outside. */
    public Snapshot inspect() {
        return progress.call(() -> introspection.snapshot(false, true));
    }
}
