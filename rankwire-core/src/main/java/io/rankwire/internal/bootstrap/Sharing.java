package io.rankwire.internal.bootstrap;

import io.rankwire.internal.codec.Decoder;
import io.rankwire.internal.codec.Encoder;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.memory.SharedHeap;
import io.rankwire.internal.os.SharedFile;
import io.rankwire.internal.progress.EventSelector;
import io.rankwire.internal.transport.Endpoint;
import io.rankwire.internal.transport.SharedMemoryLinks;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds out with which peers a starting rank can share memory. An obstacle is a reason why not, or empty. */
final class Sharing implements AutoCloseable {
    private final Member self;
    private final List<Member> members;
    private final List<Integer> ranksOnHost;
    private final Map<Integer, SharedMemoryLinks.Mapping> mappings = new HashMap<>();
    private final Map<Integer, String> obstacles = new HashMap<>();
    private @Nullable SharedMemoryLinks links;
    private String ownObstacle = "";

    Sharing(Member self, List<Member> members) {
        this.self = self;
        this.members = members;
        this.ranksOnHost = members.stream()
                .filter(member -> member.host().equals(self.host()))
                .map(Member::rank)
                .toList();
        if (self.transport().equals("tcp")) {
            ownObstacle = "rank " + self.rank() + " has the transport tcp";
        } else if (ranksOnHost.size() > 1) {
            try {
                if (SharedHeap.obstacle().isPresent()) {
                    throw new IOException(SharedHeap.obstacle().get());
                }
                links = new SharedMemoryLinks(ranksOnHost.size(), slotOf(self.rank()));
            } catch (IOException e) {
                ownObstacle = "on rank " + self.rank() + ", " + e.getMessage();
            }
        }
    }

    /** Returns a rank's number among those on this host, or -1. */
    int slotOf(int rank) {
        return ranksOnHost.indexOf(rank);
    }

    private String obstacleTo(int peer) {
        return slotOf(peer) < 0 ? "they are on different hosts" : ownObstacle;
    }

    Encoder offer(int peer) {
        Encoder notice = Notice.MEMORY.start().putText(obstacleTo(peer));
        SharedHeap heap = SharedHeap.instance();
        return obstacleTo(peer).isEmpty() && links != null && heap != null
                ? put(put(notice, links.address()), heap.address())
                : notice;
    }

    private static Encoder put(Encoder out, SharedFile.Address address) {
        return out.putLong(address.pid())
                .putInt(address.descriptor())
                .putText(address.name())
                .putLong(address.bytes());
    }

    private static SharedFile.Address get(Decoder in) {
        return new SharedFile.Address(in.getLong(), in.getInt(), in.getText(), in.getLong());
    }

    void map(int peer, Decoder offer) {
        String obstacle = offer.getText();
        obstacle = obstacle.isEmpty() ? obstacleTo(peer) : obstacle;
        if (obstacle.isEmpty() && links != null) {
            try {
                mappings.put(peer, links.map(slotOf(peer), get(offer), get(offer)));
            } catch (IOException e) {
                obstacle = "on rank " + self.rank() + ", " + e.getMessage();
            }
        }
        obstacles.put(peer, obstacle);
    }

    Encoder report(int peer) {
        return Notice.MAPPED.start().putText(obstacles.getOrDefault(peer, ""));
    }

    boolean isAgreed(int peer, Map<Integer, String> peersObstacles) {
        return mappings.containsKey(peer) && "".equals(peersObstacles.get(peer));
    }

    /** Throws if either rank of a pair demands shared memory and they cannot have it. */
    void checkTransports(Map<Integer, String> peersObstacles, String errorStart) {
        obstacles.forEach((peer, own) -> {
            boolean demanded = self.transport().equals("shm")
                    || members.get(peer).transport().equals("shm");
            if (demanded && !isAgreed(peer, peersObstacles)) {
                throw new Failure(errorStart + "the transport is shm, but ranks " + self.rank() + " and " + peer
                        + " cannot share memory: " + (own.isEmpty() ? peersObstacles.get(peer) : own)
                        + ". The transport auto falls back to TCP");
            }
        });
    }

    Endpoint link(int peer, SocketChannel socket, EventSelector watcher) throws IOException {
        Endpoint link = Objects.requireNonNull(links).link(Objects.requireNonNull(mappings.get(peer)), socket, watcher);
        mappings.remove(peer);
        return link;
    }

    /** Releases what no link has taken over. */
    @Override
    public void close() {
        mappings.values().forEach(SharedMemoryLinks.Mapping::close);
        if (links != null) {
            links.close();
        }
    }
}
