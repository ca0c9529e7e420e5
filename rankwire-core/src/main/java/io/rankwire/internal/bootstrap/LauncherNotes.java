package io.rankwire.internal.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.internal.bootstrap.startup.JobStore;
import io.rankwire.internal.bootstrap.startup.MeetingPlace;
import io.rankwire.internal.bootstrap.startup.Startup;
import io.rankwire.internal.bootstrap.wire.Member;
import io.rankwire.internal.error.Failure;
import io.rankwire.internal.store.Deadline;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a survivor and the launcher tell each other through the launcher's store. For one thread.
 *
 * <pre>
 *   rankwire/given-up/N     "RANK PID" of a process that fell silent, which the launcher kills; N counts from 1
 *   rankwire/ended/RANK     set by the launcher, which will not start that rank again
 *   rankwire/ending         set with each of those, to that rank
 * </pre>
 */
public final class LauncherNotes implements AutoCloseable {
    public static final String GIVEN_UP = "rankwire/given-up/";
    public static final String ENDED = "rankwire/ended/";
    public static final String ENDING = "rankwire/ending";
    private static final Duration STORE_LIMIT = Duration.ofSeconds(1);
    private static final long INTERVAL_NANOS = 250_000_000;

    private final Startup startup;
    private final Set<Member> reported = new HashSet<>();
    private Deadline nextLook = Deadline.afterNanos(0);
    private @Nullable JobStore store;

    public LauncherNotes(MeetingPlace place) {
        this.startup = Startup.begin(place, Long.MAX_VALUE);
    }

    /** Reports processes that have been given up, each once. */
    public void reportFrozen(List<Member> frozen) {
        try {
            for (Member member : frozen) {
                if (startup.hasLaunchersStore() && reported.add(member)) {
                    leave((member.launchersRank() + " " + member.pid()).getBytes(UTF_8));
                }
            }
        } catch (Failure storeLost) {
            // Then there is no launcher to act on it.
        }
    }

    /** The launcher reads in order. With a counter, a rank that died here would leave a gap that hides all later notes. */
    private void leave(byte[] note) {
        int number = 1;
        while (store().holds(GIVEN_UP + number) || !store().replace(GIVEN_UP + number, new byte[0], note)) {
            number++;
        }
    }

    /** Returns an error if one of some lost members, by their ranks, will not be replaced. It does nothing if it has just looked. */
    public Optional<Failure> findEnded(Map<Integer, Member> lost) {
        if (!startup.hasLaunchersStore() || !nextLook.hasPassed()) {
            return Optional.empty();
        }
        nextLook = Deadline.afterNanos(INTERVAL_NANOS);
        try {
            return lost.entrySet().stream()
                    .filter(entry -> store().holds(ENDED + entry.getValue().launchersRank()))
                    .map(Map.Entry::getKey)
                    .findFirst()
                    .map(rank -> new Failure.PeerLost(
                            rank,
                            "rank " + rank + " has ended, and the launcher will not start it again; raise"
                                    + " --max-replacements, or go on without it with shrink()"));
        } catch (Failure storeLost) {
            // The attempt needs the same store, and says so.
            return Optional.empty();
        }
    }

    private JobStore store() {
        store = store != null ? store : JobStore.open(startup, startup.launch().token(), STORE_LIMIT);
        return store;
    }

    /** Returns the error of a new process whose world can no longer be made whole. */
    static Optional<Failure> endOfJob(Startup startup, JobStore store) {
        if (!startup.hasLaunchersStore() || !startup.launch().isLaunchersWorld()) {
            return Optional.empty();
        }
        return store.tryGet(ENDING)
                .map(text -> new String(text, UTF_8))
                .filter(ended -> IntStream.range(0, startup.size())
                        .anyMatch(rank -> rank != startup.rank() && ended.equals(Integer.toString(rank))))
                .map(
                        ended -> startup.cannotStart(
                                "rank " + ended
                                        + " has ended, and the launcher will not start it again; --max-restarts starts all ranks anew"));
    }

    @Override
    public void close() {
        if (store != null) {
            store.close();
        }
    }
}
