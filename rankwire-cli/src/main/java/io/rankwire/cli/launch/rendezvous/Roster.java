package io.rankwire.cli.launch.rendezvous;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.rankwire.RankwireException;
import io.rankwire.cli.launch.job.Recovery;
import io.rankwire.cli.launch.outcome.Event;
import io.rankwire.internal.bootstrap.LauncherNotes;
import io.rankwire.store.Store;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Consumer;

/**
 * What the job's store knows about single ranks that have failed. Main thread only.
 *
 * <pre>
 * rankwire-launcher/replacements   how many the launchers have asked for
 * rankwire-launcher/losses         likewise
 * </pre>
 *
 * <p>What it tells the ranks, and they it, is in {@link LauncherNotes}.
 */
public final class Roster {
    private final Store store;
    private final Recovery recovery;
    private final Set<Integer> lastTries = new HashSet<>();
    private int ownReplacements;

    Roster(Store store, Recovery recovery) {
        this.store = store;
        this.recovery = recovery;
    }

    /** Enters the replacements that this launcher made in earlier attempts, and starts to pass on what the ranks say. */
    void open(int earlierReplacements, Consumer<Event> events) {
        ownReplacements = earlierReplacements;
        if (recovery.sparesSurvivors()) {
            store.add("rankwire-launcher/replacements", earlierReplacements);
            Waits.inBackground("ending", () -> {
                store.get(LauncherNotes.ENDING, Waits.FOREVER);
                events.accept(new Event.Ending());
            });
            Waits.inBackground("given-up", () -> {
                for (long n = 1; ; n++) {
                    String[] words =
                            new String(store.get(LauncherNotes.GIVEN_UP + n, Waits.FOREVER), UTF_8).split(" ", -1);
                    events.accept(new Event.GivenUp(Integer.parseInt(words[0]), Long.parseLong(words[1])));
                }
            });
        }
    }

    /**
     * Returns the number of the next replacement in the whole job, if one is left. Once some rank has ended, the world
     * cannot be made whole again. So a rank then gets one more try, which serves if it no longer needs the others.
     */
    public OptionalInt takeReplacement(int rank) {
        if (isEnding() && !lastTries.add(rank)) {
            return OptionalInt.empty();
        }
        OptionalInt number = take("replacements", 1, recovery.maxReplacements());
        ownReplacements += number.isPresent() ? 1 : 0;
        return number;
    }

    /** Returns how many ranks the attempt has lost with these, if it may lose that many. */
    public OptionalInt takeLosses(int ranks) {
        return take("losses", ranks, recovery.maxLosses());
    }

    private boolean isEnding() {
        try {
            return store.check(List.of(LauncherNotes.ENDING));
        } catch (RankwireException _) {
            return true;
        }
    }

    private OptionalInt take(String counter, int amount, int limit) {
        try {
            long count = store.add("rankwire-launcher/" + counter, amount);
            return count <= limit ? OptionalInt.of((int) count) : OptionalInt.empty();
        } catch (RankwireException _) {
            // Node 0 has ended, and the count with it.
            return OptionalInt.empty();
        }
    }

    public int ownReplacements() {
        return ownReplacements;
    }

    /** Tells the ranks not to wait for one. */
    public void markEnded(int rank) {
        byte[] text = Integer.toString(rank).getBytes(UTF_8);
        Waits.unlessStoreIsLost(
                () -> store.multiSet(Map.of(LauncherNotes.ENDED + rank, new byte[0], LauncherNotes.ENDING, text)));
    }
}
