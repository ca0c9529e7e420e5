package io.rankwire.cuda.nccl;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The world ranks of a pair or a group, who share a communicator. When one is aborted the team goes on with a new one, of
 * the next generation. Guarded by the {@link Agenda}'s lock.
 */
final class Team {
    final List<Integer> members;

    /** The same on every member. */
    final long id;

    /** The {@code ncclUniqueId}s that the first member has sent, by generation. */
    final Map<Long, byte[]> uniqueIds = new HashMap<>();

    /** Earlier generations are condemned. Read without the lock too. */
    volatile long generation;

    /** Why no member tries to make a communicator again, if that is so. Read without the lock too. */
    volatile @Nullable String refusal;

    /** How often in a row this rank has failed to make one. For the {@link Runner}'s thread. */
    int failedStarts;

    Team(List<Integer> members) {
        this.members = members;
        this.id = idOf(members.toString());
    }

    static long idOf(String name) {
        UUID hash = UUID.nameUUIDFromBytes(name.getBytes(UTF_8));
        return hash.getMostSignificantBits() ^ hash.getLeastSignificantBits();
    }
}
